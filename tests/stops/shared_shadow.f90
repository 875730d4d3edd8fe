! One shadow serves two arguments, and has other strides than they have.
include '../support/scale.inc'

program main
  use model
  implicit none
  real(8) :: x(3) = 1, dx(6) = 1
  call arrays__enzyme_autodiff(scale, x, dx(::2), x, dx(::2))
end program
