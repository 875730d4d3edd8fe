! Second derivatives pass through the runtime's routines, and a shadow receives the allocations of its primal.
module kernels
  use enzyme
  implicit none
  type :: state
    real(8), allocatable :: u(:)
    real(8), pointer :: p(:) => null()
  end type
contains
  subroutine f(x, y)
    real(8) :: x(3), y
    real(8), allocatable :: a(:)
    complex(8) :: z
    a = cshift(x, 1)
    z = cmplx(a(1), a(2), 8)
    y = norm2(a)**4 + product([a, a(1)]) + real(z**3/z)
  end subroutine

  subroutine gradient(x, g)
    real(8) :: x(3), g(3), y, dy
    g = 0
    dy = 1
    call enzyme_autodiff(f, enzyme_dup, x, g, enzyme_dup, y, dy)
  end subroutine

  subroutine grow(old, new)
    type(state) :: old, new
    new = old
    new%u = [new%u**2, product(old%u)]
    allocate (new%p(2))
    new%p = old%u*3
  end subroutine

  subroutine copy(old, new)
    type(state) :: old, new
    new = old
  end subroutine

  subroutine bessel(x, y)
    real(8) :: x, y
    y = sum(bessel_jn(0, 2, x))
  end subroutine
end module

program main
  use kernels
  real(8) :: x(3) = [1, 2, 3], dx(3) = [0, 1, 0], g(3), dg(3)
  type(state) :: old, dold, new, dnew
  call enzyme_fwddiff(gradient, enzyme_dup, x, dx, enzyme_dup, g, dg)
  if (any(abs(dg - [16 + 12, 56 + 32 + 6 + 2, 48 + 4]) > 1d-11)) error stop 'Hessian'

  x = 0
  call enzyme_fwddiff(bessel, enzyme_dup, x, dx(2), enzyme_dup, g, dg)
  if (g(1) /= 1 .or. dg(1) /= 0.5d0) error stop 'Bessel at zero'

  old%u = [2, 3]
  dold%u = [1, 0]
  call enzyme_fwddiff(grow, enzyme_dup, old, dold, enzyme_dup, new, dnew)
  if (any(dnew%u /= [4, 0, 3]) .or. any(dnew%p /= [3, 0])) error stop 'tangent'
  deallocate (new%p, dnew%p)

  ! A component that has the right shape keeps its memory, and so its seed.
  new%u = [0, 0]
  dnew%u = [5, 7]
  call enzyme_autodiff(copy, enzyme_dup, old, dold, enzyme_dup, new, dnew)
  if (any(dold%u /= [6, 7]) .or. any(dnew%u /= 0)) error stop 'gradient'
  print *, 'PASS'
end program
