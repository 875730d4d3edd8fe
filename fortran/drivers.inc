! The module `ferrozyme` for reals of kind `wp`.
!
! The plugin makes every call of `f` a direct one, and passes the frame of its host in its place. So `f` may only be
! called and passed on, and no other dummy procedure may be called.
  implicit none
  private
  public :: gradient, jacobian, jvp, vjp, hessian, hessian_vector, check_gradient

  ! Generic, so that the names of both kinds can meet in one scope.
  interface gradient
    module procedure do_gradient
  end interface
  interface jacobian
    module procedure do_jacobian
  end interface
  interface jvp
    module procedure do_jvp
  end interface
  interface vjp
    module procedure do_vjp
  end interface
  interface hessian
    module procedure do_hessian
  end interface
  interface hessian_vector
    module procedure do_hessian_vector
  end interface
  interface check_gradient
    module procedure do_check_gradient
  end interface

  abstract interface
    real(wp) function scalar_function(x)
      import :: wp
      real(wp), intent(in) :: x(:)
    end function
    subroutine vector_function(x, y)
      import :: wp
      real(wp), intent(in) :: x(:)
      real(wp), intent(out) :: y(:)
    end subroutine
  end interface

  interface
    ! How many directions to take in one sweep, of `count` in all. The plugin makes each call a constant.
    pure integer(int64) function lanes(count) bind(C, name='ferrozyme_lanes')
      import :: int64
      integer(int64), value :: count
    end function
  end interface

  integer(int64), parameter :: real_bytes = storage_size(1.0_wp)/8

contains

  subroutine do_gradient(f, x, g, value)
    procedure(scalar_function) :: f
    real(wp), intent(in), contiguous :: x(:)
    real(wp), intent(out), contiguous :: g(:)
    real(wp), intent(out), optional :: value
    real(wp) :: y
    call require_same('gradient', 'size(g)', size(g, kind=int64), 'size(x)', size(x, kind=int64))
    if (are_one(g, x)) call refuse_overlap('gradient', 'g')
    call value_and_gradient(f, size(x, kind=int64), x, y, g)
    if (present(value)) value = y
  end subroutine

  subroutine do_jacobian(f, x, y, jac)
    procedure(vector_function) :: f
    real(wp), intent(in), contiguous :: x(:)
    real(wp), intent(out), contiguous :: y(:), jac(:, :)
    integer(int64) :: n, m
    n = size(x, kind=int64)
    m = size(y, kind=int64)
    call require_same('jacobian', 'size(jac, 1)', size(jac, 1, int64), 'size(y)', m)
    call require_same('jacobian', 'size(jac, 2)', size(jac, 2, int64), 'size(x)', n)
    if (are_one(y, x)) call refuse_overlap('jacobian', 'y')
    ! A reverse sweep costs about two forward ones.
    if (n <= 2*m) then
      call by_columns(vector_value, f, n, x, m, y, jac)
    else
      call by_rows(f, n, x, m, y, jac)
    end if
  end subroutine

  subroutine do_jvp(f, x, y, v, jv)
    procedure(vector_function) :: f
    real(wp), intent(in), contiguous :: x(:), v(:)
    real(wp), intent(out), contiguous :: y(:), jv(:)
    call require_same('jvp', 'size(v)', size(v, kind=int64), 'size(x)', size(x, kind=int64))
    call require_same('jvp', 'size(jv)', size(jv, kind=int64), 'size(y)', size(y, kind=int64))
    if (are_one(y, x)) call refuse_overlap('jvp', 'y')
    if (are_one(jv, x)) call refuse_overlap('jvp', 'jv')
    call push_forward(vector_value, f, size(x, kind=int64), x, v, size(y, kind=int64), y, jv)
  end subroutine

  subroutine do_vjp(f, x, y, w, wj)
    use enzyme, only: enzyme_autodiff, enzyme_const
    procedure(vector_function) :: f
    real(wp), intent(in), contiguous :: x(:), w(:)
    real(wp), intent(out), contiguous :: y(:), wj(:)
    real(wp), allocatable :: seed(:)
    call require_same('vjp', 'size(w)', size(w, kind=int64), 'size(y)', size(y, kind=int64))
    call require_same('vjp', 'size(wj)', size(wj, kind=int64), 'size(x)', size(x, kind=int64))
    if (are_one(y, x)) call refuse_overlap('vjp', 'y')
    if (are_one(wj, x)) call refuse_overlap('vjp', 'wj')
    allocate (seed(size(w, kind=int64)))
    seed(:) = w
    wj = 0
    call enzyme_autodiff(vector_value, enzyme_const, f, enzyme_const, size(x, kind=int64), x, wj, &
      enzyme_const, size(y, kind=int64), y, seed)
  end subroutine

  subroutine do_hessian(f, x, h, g)
    procedure(scalar_function) :: f
    real(wp), intent(in), contiguous :: x(:)
    real(wp), intent(out), contiguous :: h(:, :)
    real(wp), intent(out), optional :: g(:)
    real(wp), allocatable :: slope(:)
    integer(int64) :: n
    n = size(x, kind=int64)
    call require_same('hessian', 'size(h, 1)', size(h, 1, int64), 'size(x)', n)
    call require_same('hessian', 'size(h, 2)', size(h, 2, int64), 'size(x)', n)
    if (present(g)) call require_same('hessian', 'size(g)', size(g, kind=int64), 'size(x)', n)
    allocate (slope(n))
    call by_columns(gradient_value, f, n, x, n, slope, h)
    if (present(g)) g = slope
  end subroutine

  subroutine do_hessian_vector(f, x, v, hv, g)
    procedure(scalar_function) :: f
    real(wp), intent(in), contiguous :: x(:), v(:)
    real(wp), intent(out), contiguous :: hv(:)
    real(wp), intent(out), optional :: g(:)
    real(wp), allocatable :: slope(:)
    integer(int64) :: n
    n = size(x, kind=int64)
    call require_same('hessian_vector', 'size(v)', size(v, kind=int64), 'size(x)', n)
    call require_same('hessian_vector', 'size(hv)', size(hv, kind=int64), 'size(x)', n)
    if (present(g)) call require_same('hessian_vector', 'size(g)', size(g, kind=int64), 'size(x)', n)
    if (are_one(hv, x)) call refuse_overlap('hessian_vector', 'hv')
    allocate (slope(n))
    call push_forward(gradient_value, f, n, x, v, n, slope, hv)
    if (present(g)) g = slope
  end subroutine

  ! The primals. Their arrays have explicit shapes, so that `f` is compiled for a stride of one.

  real(wp) function scalar_value(f, n, x)
    procedure(scalar_function) :: f
    integer(int64), intent(in) :: n
    real(wp), intent(in) :: x(n)
    scalar_value = f(x)
  end function

  subroutine vector_value(f, n, x, m, y)
    procedure(vector_function) :: f
    integer(int64), intent(in) :: n, m
    real(wp), intent(in) :: x(n)
    real(wp), intent(out) :: y(m)
    call f(x, y)
  end subroutine

  subroutine gradient_value(f, n, x, m, g)
    procedure(scalar_function) :: f
    integer(int64), intent(in) :: n, m
    real(wp), intent(in) :: x(n)
    real(wp), intent(out) :: g(m)
    real(wp) :: y
    call value_and_gradient(f, n, x, y, g)
  end subroutine

  ! The sweeps. `primal` is `vector_value` or `gradient_value`.

  ! The value is the hook's result, so that the optimiser can drop it where it is not wanted.
  subroutine value_and_gradient(f, n, x, y, g)
    use enzyme, only: enzyme_const, enzyme_primal_return
    procedure(scalar_function) :: f
    integer(int64), intent(in) :: n
    real(wp), intent(in) :: x(n)
    real(wp), intent(out) :: y, g(n)
    g = 0
    y = reverse_hook(scalar_value, enzyme_primal_return, enzyme_const, f, enzyme_const, (n), x, g)
  end subroutine

  subroutine push_forward(primal, f, n, x, v, m, y, jv)
    use enzyme, only: enzyme_fwddiff, enzyme_const
    external :: primal, f
    integer(int64), value :: n, m
    real(wp), intent(in) :: x(n)
    real(wp), intent(in), target :: v(n)
    real(wp), intent(out), target :: y(m), jv(m)
    real(wp), allocatable, target :: copy(:)
    real(wp), pointer, contiguous :: direction(:)
    direction => v
    ! A hook takes an array that is its own shadow for a constant, and a result would overwrite `v` too soon.
    if (loc(v) == loc(x) .or. loc(v) == loc(y) .or. loc(v) == loc(jv)) then
      allocate (copy(n))
      copy(:) = v
      direction => copy
    end if
    jv = 0
    call enzyme_fwddiff(primal, enzyme_const, f, enzyme_const, (n), x, direction, enzyme_const, (m), y, jv)
  end subroutine

  subroutine by_columns(primal, f, n, x, m, y, jac)
    use enzyme, only: enzyme_fwddiff, enzyme_const, enzyme_dupv, enzyme_width
    external :: primal, f
    integer(int64), value :: n, m
    real(wp), intent(in) :: x(n)
    real(wp), intent(out), target :: y(m), jac(m, n)
    real(wp), allocatable, target :: seeds(:, :), spare(:, :)
    real(wp), pointer, contiguous :: tangents(:, :)
    integer(int64) :: width, done, count
    width = lanes(n)
    allocate (seeds(n, width), spare(m, width))
    seeds = 0
    ! At least once, for `y`.
    do done = 0, max(n - 1, 0_int64), width
      count = min(width, n - done)
      tangents => spare
      if (count == width) tangents => jac(:, done + 1:done + width)
      tangents = 0
      call set_diagonal(seeds(done + 1:, :count), 1.0_wp)
      call enzyme_fwddiff(primal, enzyme_width, (width), enzyme_const, f, &
        enzyme_const, (n), enzyme_dupv, n*real_bytes, x, seeds, &
        enzyme_const, (m), enzyme_dupv, m*real_bytes, y, tangents)
      call set_diagonal(seeds(done + 1:, :count), 0.0_wp)
    end do
    if (count < width) jac(:, n - count + 1:) = spare(:, :count)
  end subroutine

  subroutine by_rows(f, n, x, m, y, jac)
    use enzyme, only: enzyme_autodiff, enzyme_const, enzyme_dupv, enzyme_width
    procedure(vector_function) :: f
    integer(int64), value :: n, m
    real(wp), intent(in) :: x(n)
    real(wp), intent(out) :: y(m), jac(m, n)
    real(wp), allocatable :: seeds(:, :), adjoints(:, :)
    integer(int64) :: width, done, count
    width = lanes(m)
    allocate (seeds(m, width), adjoints(n, width))
    do done = 0, m - 1, width
      count = min(width, m - done)
      seeds = 0
      adjoints = 0
      call set_diagonal(seeds(done + 1:, :count), 1.0_wp)
      call enzyme_autodiff(vector_value, enzyme_width, (width), enzyme_const, f, &
        enzyme_const, (n), enzyme_dupv, n*real_bytes, x, adjoints, &
        enzyme_const, (m), enzyme_dupv, m*real_bytes, y, seeds)
      jac(done + 1:done + count, :) = transpose(adjoints(:, :count))
    end do
  end subroutine

  subroutine set_diagonal(matrix, value)
    real(wp), intent(inout) :: matrix(:, :)
    real(wp), intent(in) :: value
    integer :: k
    do k = 1, size(matrix, 2)
      matrix(k, k) = value
    end do
  end subroutine

  logical function are_one(a, b)
    real(wp), intent(in), contiguous :: a(:), b(:)
    are_one = loc(a) == loc(b) .and. size(a, kind=int64) > 0 .and. size(b, kind=int64) > 0
  end function

  ! Fortran forbids this, but the compiler does not notice.
  subroutine refuse_overlap(routine, name)
    use, intrinsic :: iso_fortran_env, only: error_unit
    character(*), intent(in) :: routine, name
    write (error_unit, '(*(g0))') 'ferrozyme: in a call of ', routine, ', ', name, ' must not be the same array as x.'
    error stop 1, quiet=.true.
  end subroutine

  subroutine require_same(routine, given, given_size, needed, needed_size)
    character(*), intent(in) :: routine, given, needed
    integer(int64), value :: given_size, needed_size
    if (given_size /= needed_size) call refuse(routine, given, (given_size), needed, (needed_size))
  end subroutine

  subroutine refuse(routine, given, given_size, needed, needed_size)
    use, intrinsic :: iso_fortran_env, only: error_unit
    character(*), intent(in) :: routine, given, needed
    integer(int64), value :: given_size, needed_size
    write (error_unit, '(*(g0))') 'ferrozyme: in a call of ', routine, ', ', given, ' is ', given_size, &
      ', but must equal ', needed, ', which is ', needed_size, '.'
    error stop 1, quiet=.true.
  end subroutine

  include 'check.inc'
