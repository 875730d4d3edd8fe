! Fortran's elemental real intrinsics, in both precisions.
#include "../../support/check.inc"

module kernels
  implicit none
contains
#define ELEMENTWISE(name, precision, expression) \
  subroutine name(n, x, m, y); \
    integer :: n, m, i; real(8) :: x(n), y(m); real(precision) :: a, b; \
    do i = 1, m; a = x(i); b = x(i + 1); y(i) = expression; end do; \
  end subroutine
#define BOTH(single, double, expression) ELEMENTWISE(single, 4, expression); ELEMENTWISE(double, 8, expression)

  BOTH(circular4, circular8, sin(3*a)*cos(2*b) + tan(a))
  BOTH(inverse4, inverse8, asin(a)*acos(b) + atan(a) + atan2(a, -b))
  BOTH(degrees4, degrees8, sind(90*a)*cosd(90*b) + tand(40*a) + atan2d(a, b)/90)
  BOTH(half_turns4, half_turns8, sinpi(a)*cospi(b) + atanpi(a))
  BOTH(hyperbolic4, hyperbolic8, sinh(a)*cosh(b) + tanh(a - b))
  BOTH(area4, area8, asinh(a)*acosh(1 + b) + atanh(a - b))
  BOTH(logarithm4, logarithm8, exp(a)*log(b) + log10(a))
  BOTH(root4, root8, sqrt(a)*hypot(a, b))
  BOTH(power4, power8, a**b + 2**a + b**2 + (1 + a)**(-3) + (-1 - b)**(mod(i, 5) - 2) + b**1.5)
  BOTH(error4, error8, erf(a)*erfc(b))
  BOTH(gamma4, gamma8, gamma(1 + 3*a) + log_gamma(4*b))
  BOTH(first_kind4, first_kind8, bessel_j0(4*a)*bessel_j1(4*b) + bessel_jn(mod(i, 4), 4*a))
  BOTH(second_kind4, second_kind8, bessel_y0(1 + a)*bessel_y1(1 + b) + bessel_yn(mod(i, 4), 2 + a))
  BOTH(sign4, sign8, abs(a - b) + sign(a, a - b) + dim(b, a)*a)
  BOTH(choice4, choice8, min(a, b, 1 - a)*max(a, b) + merge(a*a, b, a > b))
  BOTH(remainder4, remainder8, mod(3*a - 1, b) + a*modulo(3*a - 1, b))
  BOTH(rounding4, rounding8, a*aint(5*b) + b*anint(5*a) + a*(floor(5*b) + ceiling(3*b) + nint(5*a) + int(3*a)))
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(circular8)
  CHECK_SINGLE(circular4, circular8)
  CHECK(inverse8)
  CHECK_SINGLE(inverse4, inverse8)
  CHECK(degrees8)
  CHECK_SINGLE(degrees4, degrees8)
  CHECK(half_turns8)
  CHECK_SINGLE(half_turns4, half_turns8)
  CHECK(hyperbolic8)
  CHECK_SINGLE(hyperbolic4, hyperbolic8)
  CHECK(area8)
  CHECK_SINGLE(area4, area8)
  CHECK(logarithm8)
  CHECK_SINGLE(logarithm4, logarithm8)
  CHECK(root8)
  CHECK_SINGLE(root4, root8)
  CHECK(power8)
  CHECK_SINGLE(power4, power8)
  CHECK(error8)
  CHECK_SINGLE(error4, error8)
  CHECK(gamma8)
  CHECK_SINGLE(gamma4, gamma8)
  CHECK(first_kind8)
  CHECK_SINGLE(first_kind4, first_kind8)
  CHECK(second_kind8)
  CHECK_SINGLE(second_kind4, second_kind8)
  CHECK(sign8)
  CHECK_SINGLE(sign4, sign8)
  CHECK(choice8)
  CHECK_SINGLE(choice4, choice8)
  CHECK(remainder8)
  CHECK_SINGLE(remainder4, remainder8)
  CHECK(rounding8)
  CHECK_SINGLE(rounding4, rounding8)
  print '(a)', 'PASS'
end program
