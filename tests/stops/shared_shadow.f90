! One shadow serves two arguments, and has other strides than they have.
module model
  implicit none
contains
  subroutine scale(x, y)
    real(8) :: x(:), y(:)
    y = x*y
  end subroutine
end module

program main
  use model
  implicit none
  interface
    subroutine arrays__enzyme_autodiff(f, x, dx, y, dy)
      external :: f
      real(8) :: x(:), dx(:), y(:), dy(:)
    end subroutine
  end interface
  real(8) :: x(3) = 1, dx(6) = 1
  call arrays__enzyme_autodiff(scale, x, dx(::2), x, dx(::2))
end program
