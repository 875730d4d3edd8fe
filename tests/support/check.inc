! Checks both modes of `subroutine f(n, x, m, y)` against central differences: the Fortran twin of check.h, which
! explains the method. Every entry of x and y starts in (0.1, 0.9), and 6 <= m < n.

#define CHECK(f) CHECK_AGAINST(f, f, 1d-12)
! For a kernel that declares x and y with other shapes.
#define CHECK_ANY(f) block; procedure(), pointer :: untyped; untyped => f; CHECK_AGAINST(f, untyped, 1d-12); end block
#define CHECK_SINGLE(f, twin) CHECK_AGAINST(f, twin, 1d-5)

#define CHECK_AGAINST(f, reference, rounding) \
  block; type(run) :: forward, reverse; integer :: extent; \
  do extent = 1, 2; \
    forward = new_run(extent); reverse = forward; \
    call enzyme_fwddiff(f, ARGUMENTS(forward)); \
    call enzyme_autodiff(f, ARGUMENTS(reverse)); \
    call verify_runs(#f, reference, rounding, extent, forward, reverse); \
  end do; end block

#define ARGUMENTS(r) \
  enzyme_const, r%n, enzyme_dup, r%value, r%shadow, \
  enzyme_const, r%m, enzyme_dup, r%value(y_start), r%shadow(y_start)

module checking
  use enzyme
  implicit none
  integer, parameter :: y_start = 81, length = 160

  type :: run
    integer :: n, m
    real(8) :: value(length), shadow(length)
  end type

  abstract interface
    subroutine kernel(n, x, m, y)
      integer :: n, m
      real(8) :: x(n), y(m)
    end subroutine
  end interface
contains
  subroutine compare(what, got, want, tolerance)
    character(*), intent(in) :: what
    real(8), intent(in) :: got(:), want(:), tolerance(:)
    integer :: i
    do i = 1, size(got)
      if (abs(got(i) - want(i)) <= tolerance(i)) cycle
      print *, 'FAIL ', what, ' at', i, 'is', got(i), 'expected', want(i)
      error stop 1
    end do
  end subroutine

  ! Compares with values that are known in closed form.
  subroutine expect(what, got, want)
    character(*), intent(in) :: what
    real(8), intent(in) :: got(:), want(:)
    call compare(what, got, want, 1d-12*abs(want))
  end subroutine

  type(run) function new_run(extent)
    integer, intent(in) :: extent
    integer, volatile :: extents(2, 2) = reshape([9, 6, 77, 71], [2, 2])
    integer :: i
    real(8) :: u
    new_run%n = extents(1, extent)
    new_run%m = extents(2, extent)
    do i = 1, length
      u = mod(i*0.6180339887d0 + 0.137d0, 1d0)
      new_run%value(i) = 0.1d0 + 0.4d0*u*(1 + u)
      new_run%shadow(i) = cos(1.7d0*i - 1.4d0)
    end do
  end function

  function evaluate(f, start, moved, step) result(z)
    procedure(kernel) :: f
    type(run), intent(in) :: start
    integer, intent(in) :: moved
    real(8), intent(in) :: step
    real(8) :: z(length)
    z = start%value
    z(moved) = z(moved) + step
    call f(start%n, z(:y_start - 1), start%m, z(y_start:))
  end function

  subroutine verify_runs(name, f, rounding, extent, forward, reverse)
    character(*), intent(in) :: name
    procedure(kernel) :: f
    real(8), intent(in) :: rounding
    integer, intent(in) :: extent
    type(run), intent(in) :: forward, reverse
    real(8), parameter :: h = 2d0**(-16)
    real(8) :: jacobian(length, length), plain(length), sizes(length), tolerance
    type(run) :: start
    integer :: j
    tolerance = max(rounding, 1d-8)
    start = new_run(extent)
    plain = evaluate(f, start, 1, 0d0)
    call compare(name//': the primal after forward mode', forward%value, plain, rounding*(1 + abs(plain)))
    call compare(name//': the primal after reverse mode', reverse%value, plain, rounding*(1 + abs(plain)))

    do j = 1, length
      jacobian(:, j) = (8*(evaluate(f, start, j, h) - evaluate(f, start, j, -h)) &
                        - (evaluate(f, start, j, 2*h) - evaluate(f, start, j, -2*h)))/(12*h)
    end do
    sizes = sum(abs(jacobian), 1)
    call compare(name//': the gradient', reverse%shadow, matmul(start%shadow, jacobian), tolerance*(1 + sizes))
    call compare(name//': the tangent', forward%shadow, matmul(jacobian, start%shadow), &
                 tolerance*(1 + sum(abs(jacobian), 2)))
    call compare(name//': the dot product', [dot_product(reverse%shadow, start%shadow)], &
                 [dot_product(forward%shadow, start%shadow)], [rounding*sum(sizes)])
  end subroutine
end module
