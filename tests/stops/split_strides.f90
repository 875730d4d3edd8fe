! A half of split mode cannot work on a copy of a shadow.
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
    subroutine arrays__enzyme_augmentfwd(f, x, dx, y, dy)
      external :: f
      real(8) :: x(:), dx(:), y(:), dy(:)
    end subroutine
  end interface
  real(8) :: x(3) = 1, dx(6) = 0, y(3) = 2, dy(3) = 1
  call arrays__enzyme_augmentfwd(scale, x, dx(::2), y, dy)
end program
