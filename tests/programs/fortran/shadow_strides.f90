! A shadow needs its primal's shape, but not its strides.
module kernel
  implicit none
contains
  subroutine square(x, y)
    real(8), intent(in) :: x(:, :)
    real(8), intent(out) :: y(:)
    y = sum(x**2, dim=1)
  end subroutine
end module

program main
  use kernel
  implicit none
  abstract interface
    subroutine hook(fn, x, dx, y, dy)
      import :: square
      procedure(square) :: fn
      real(8) :: x(:, :), dx(:, :), y(:), dy(:)
    end subroutine
  end interface
  procedure(hook) :: my__enzyme_autodiff, my__enzyme_fwddiff
  real(8) :: x(4, 3), dx(2, 3), y(3), dy(6)
  integer :: i
  x = reshape([(0.5d0*i, i = 1, 12)], [4, 3])
  dx = 1; dy = [1, 2, 3, 4, 5, 6]
  call my__enzyme_autodiff(square, x(4:1:-2, :), dx, y, dy(::2))
  if (any(dx /= 1 + 2*x(4:1:-2, :)*spread([1, 3, 5], 1, 2)) .or. any(dy /= [0, 2, 0, 4, 0, 6])) error stop 'reverse'
  call my__enzyme_fwddiff(square, x(4:1:-2, :), dx, y, dy(6:4:-1))
  if (any(dy(6:4:-1) /= sum(2*x(4:1:-2, :)*dx, dim=1))) error stop 'forward'
  print '(a)', 'PASS'
end program
