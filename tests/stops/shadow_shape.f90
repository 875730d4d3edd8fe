! The second shadow is shorter than its argument.
include '../support/scale.inc'

program main
  use model
  implicit none
  real(8) :: x(3) = 1, dx(3) = 0, y(3) = 2, dy(2) = 1
  call arrays__enzyme_autodiff(scale, x, dx, y, dy)
end program
