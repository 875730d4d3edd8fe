! The configuration file has the linker expand the hooks of a program built with -flto.
! routes: config-O0 config-O2 lto-O0 lto-O2 thin-O2
module kernel
  implicit none
contains
  subroutine cube(x, y)
    real, intent(in) :: x
    real, intent(out) :: y
    y = x**3
  end subroutine
end module

program main
  use enzyme, only: enzyme_autodiff, enzyme_dup
  use kernel
  implicit none
  real :: x, dx, y, dy
  x = 2; dx = 0; dy = 1
  call enzyme_autodiff(cube, enzyme_dup, x, dx, enzyme_dup, y, dy)
  if (y /= 8 .or. dx /= 12) error stop 'wrong value or derivative'
  print '(a)', 'PASS'
end program
