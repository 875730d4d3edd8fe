! Printing and stopping have no derivatives, and do not get in their way.
! with: ../support/kernel.c
subroutine kernel(n, x, m, y) bind(C)
  implicit none
  integer, intent(in) :: n, m
  real(8), intent(inout) :: x(n), y(m)
  if (n <= m) error stop 'x must be the longer'
  y(1) = x(1) * x(2)
  if (n == 9) print *, 'y(1) is', y(1)
  y(2) = y(1) * y(2)
  if (y(2) < 0) stop 3
  if (n == 9) write(*, '(a, f6.3)') 'y(2) is', y(2)
  y(1) = exp(y(1))
end subroutine
