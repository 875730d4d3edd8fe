! A primal of two assumed-shape arrays and its hooks, for the programs of tests/stops.
module model
  implicit none
  abstract interface
    subroutine hook(f, x, dx, y, dy)
      external :: f
      real(8) :: x(:), dx(:), y(:), dy(:)
    end subroutine
  end interface
  procedure(hook) :: arrays__enzyme_autodiff, arrays__enzyme_augmentfwd
contains
  subroutine scale(x, y)
    real(8) :: x(:), y(:)
    y = x*y
  end subroutine
end module
