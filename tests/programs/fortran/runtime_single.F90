! The runtime's routines in single precision, against the same code in double.
#include "../../support/check.inc"

#define KERNEL(name, k) \
  subroutine name(n, x, m, y); integer :: n, m; real(8) :: x(n), y(m); \
    real(k), allocatable :: a(:, :), v(:); complex(k) :: z; \
    a = reshape(real(x(:6), k), [2, 3]); \
    v = [matmul(a, real(y(:3), k)), sum(a, 1), norm2(a), product(a), maxval(a, a < 0.5)]; \
    z = cmplx(v(1), v(2), k); \
    z = sqrt(z)/exp(z) + z**3 + z**z + dot_product([z, 1/z], v(3:4)); \
    y(:6) = cshift(v(3:), 2)*abs(z) + fraction(v(1)) + modulo(v(2), real(0.375, k)); \
  end subroutine

module kernels
  implicit none
contains
  KERNEL(single, 4)
  KERNEL(double, 8)
end module

program main
  use checking
  use kernels
  CHECK_SINGLE(single, double)
  print *, 'PASS'
end program
