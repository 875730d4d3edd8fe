! Complex arithmetic and intrinsics.
! with: ../support/kernel.c
subroutine kernel(n, x, m, y) bind(C)
  implicit none
  integer, intent(in) :: n, m
  real(8), intent(inout) :: x(n), y(m)
  complex(8) :: a, b

  a = cmplx(x(1), x(2), 8)
  b = a * a / (a + y(1)) - conjg(a)
  y(1) = aimag(b) + real(b) * abs(a)
  b = exp(a) + sqrt(a) * log(a) + sin(a) / cosh(a) + a**2 + a**(a + y(2))
  y(2) = real(b) - 2 * aimag(b)
end subroutine
