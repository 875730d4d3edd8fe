! An assumed-shape primal cannot be called through the hook's implicit interface.
! error: argument 1 is assumed-shape
! error: Write an interface block
module kernel
contains
  subroutine total(x, y)
    real(8) :: x(:), y
    y = x(1)*x(2)
  end subroutine
end module

program main
  use enzyme
  use kernel
  real(8) :: x(2) = 1, dx(2) = 0, y, dy = 1
  call enzyme_autodiff(total, x, dx, y, dy)
end program
