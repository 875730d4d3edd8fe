! A primal that takes a descriptor cannot be called through the hook's implicit interface.
! routes: plugin-O0 plugin-O2 opt-O0 lto-O2
! error: `kernel::total`, argument 1 is assumed-shape
! error: `kernel::energy`, argument 1 is assumed-shape
! error: `kernel::first`, argument 1 is assumed-shape
! error: Write an interface block
module kernel
  type :: spring
    real(8) :: k
  end type
  type :: chain
    real(8), allocatable :: k(:)
  end type
contains
  subroutine total(x, y)
    real(8) :: x(:), y
    y = x(1)*x(2)
  end subroutine
  subroutine energy(s, y)
    class(spring) :: s
    real(8) :: y
    y = s%k**2
  end subroutine
  subroutine first(c, y)
    class(chain) :: c
    real(8) :: y
    y = c%k(1)
  end subroutine
end module

program main
  use enzyme
  use kernel
  real(8) :: x(2) = 1, dx(2) = 0, y, dy = 1
  type(spring) :: s, ds
  type(chain) :: c, dc
  call enzyme_autodiff(total, x, dx, y, dy)
  call enzyme_autodiff(energy, s, ds, y, dy)
  call enzyme_autodiff(first, c, dc, y, dy)
end program
