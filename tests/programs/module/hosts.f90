! Procedures that take their parameters from a host, reach the module through wrappers, or use it themselves.
! routes: config-O0 plugin-O2 opt-O3 lto-O2
! flags: -g
module solvers
  use ferrozyme
  implicit none
  abstract interface
    real(8) function objective(x)
      real(8), intent(in) :: x(:)
    end function
  end interface
  type :: spring
    real(8), allocatable :: stiffness(:)
  contains
    procedure :: force
  end type
contains
  subroutine descend(f, x)
    procedure(objective) :: f
    real(8), intent(inout) :: x(:)
    real(8) :: g(size(x))
    call gradient(f, x, g)
    x = x - g/4
  end subroutine

  function force(self, x)
    class(spring), intent(in) :: self
    real(8), intent(in) :: x(:)
    real(8) :: force(size(x))
    call gradient(energy, x, force)
  contains
    real(8) function energy(x)
      real(8), intent(in) :: x(:)
      energy = -sum(self%stiffness*x**2)/2
    end function
  end function

  real(8) function quartic(x)
    real(8), intent(in) :: x(:)
    quartic = sum(x**4)
  end function

  ! The squared length of a gradient: 16 sum(x**6).
  real(8) function steepness(x)
    real(8), intent(in) :: x(:)
    real(8) :: g(size(x))
    call gradient(quartic, x, g)
    steepness = sum(g**2)
  end function

  subroutine fit(data, weight, x)
    real(8), intent(in) :: data(:), weight
    real(8), intent(in) :: x(:)
    real(8), allocatable :: work(:)
    real(8) :: scratch(size(x)), g(size(x)), h(size(x), size(x)), y(size(x))
    integer :: calls, i
    allocate (work(size(x)))
    calls = 0
    call gradient(misfit, x, g)
    call expect('host variables', g, 2*weight**2*(x - data))
    if (calls /= 1) error stop 'the gradient must call f once'
    call hessian(misfit, x, h)
    call expect('work arrays in a hessian', [(h(i, i), i=1, size(x)), sum(h)], 2*weight**2*[(1, i=1, size(x)), size(x)])
    call jacobian(residual, x, y, h)
    call expect('work arrays in a jacobian', [(h(i, i), i=1, size(x)), sum(h)], weight*[(1, i=1, size(x)), size(x)])
  contains
    subroutine residual(x, r)
      real(8), intent(in) :: x(:)
      real(8), intent(out) :: r(:)
      work(:) = x - data
      scratch = weight*work
      r = scratch
    end subroutine
    real(8) function misfit(x)
      real(8), intent(in) :: x(:)
      real(8) :: r(size(x))
      calls = calls + 1
      call residual(x, r)
      misfit = sum(r**2)
    end function
  end subroutine

  subroutine expect(what, got, want)
    character(*), intent(in) :: what
    real(8), intent(in) :: got(:), want(:)
    if (all(abs(got - want) <= 1d-13*abs(want))) return
    print *, 'FAIL ', what, got, 'expected', want
    error stop 1
  end subroutine
end module

program main
  use solvers
  implicit none
  real(8) :: x(2) = [1, 2], g(2), centre = 5, table(2, 5) = reshape([1, 2, 3, 4, 5, 6, 7, 8, 9, 10], [2, 5])
  real(8), allocatable :: big(:), slope(:), curve(:)
  type(spring) :: pair
  procedure(objective), pointer :: chosen

  call fit(table(1, :), 3d0, table(2, :)**2)
  pair = spring([10, 20])
  call expect('a type-bound procedure', pair%force(x), [-10d0, -40d0])
  call gradient(steepness, x, g)
  call expect('a gradient of a gradient', g, 96*x**5)
  chosen => quartic
  call gradient(chosen, x, g)
  call expect('a procedure pointer', g, 4*x**3)
  call gradient(with_itself, x, g)
  call expect('a host variable that is also the point', g, x)
  call descend(bowl, x)
  call expect('a wrapper', x, [3d0, 3.5d0])

  ! More than the stack holds.
  allocate (big(3000000), source=2d0)
  allocate (slope, curve, mold=big)
  call hessian_vector(quartic, big(::2), big(2::2), curve(::2), slope(::2))
  call expect('a large vector', [minval(curve(::2)), maxval(curve(::2)), maxval(slope(::2))], [96d0, 96d0, 32d0])
  print '(a)', 'PASS'
contains
  real(8) function bowl(x)
    real(8), intent(in) :: x(:)
    bowl = sum((x - centre)**2)
  end function
  real(8) function with_itself(z)
    real(8), intent(in) :: z(:)
    with_itself = sum(z*x)
  end function
end program
