! Each compiler has its own names for the mathematical functions.
! with: ../support/kernel.c
subroutine kernel(n, x, m, y) bind(C)
  implicit none
  integer, intent(in) :: n, m
  real(8), intent(inout) :: x(n), y(m)
  y(1) = sin(x(1)) + cos(x(2)) + tan(x(3)) + exp(x(4)) + log(x(5)) + log10(x(6)) + sqrt(x(7))
  y(2) = asin(x(1)) + acos(x(2)) + atan(x(3)) + atan2(x(4), x(5)) + hypot(x(6), x(7))
  y(3) = sinh(x(1)) + cosh(x(2)) + tanh(x(3)) + asinh(x(4)) + acosh(1 + x(5)) + atanh(x(6))
  y(4) = erf(x(1)) + erfc(x(2)) + gamma(x(3)) + log_gamma(x(4)) + bessel_j0(x(5)) + bessel_y1(x(6))
  y(5) = x(1)**x(2) + x(3)**3 + x(4)**mod(n, 5) + abs(x(5) - 1) + max(x(6), x(7)) + sign(x(8), -x(9))
  y(6) = mod(7 * x(1), 1 + x(2)) + aint(3 * x(3)) * x(4)
end subroutine
