! A half of split mode cannot work on a copy of a shadow.
include '../support/scale.inc'

program main
  use model
  implicit none
  real(8) :: x(3) = 1, dx(6) = 0, y(3) = 2, dy(3) = 1
  call arrays__enzyme_augmentfwd(scale, x, dx(::2), y, dy)
end program
