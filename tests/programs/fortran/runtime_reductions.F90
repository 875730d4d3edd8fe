! Reductions with `dim` and `mask`, matrix products, and the intrinsics that take reals apart.
#include "../../support/check.inc"

module kernels
  implicit none
contains
  subroutine dimensions(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: a(2, 3, 2)
    logical :: mask(2, 3, 2)
    integer :: d
    a = reshape([x(:6), y(:6)], shape(a))
    mask = reshape([(mod(d, 5) /= 0, d=1, 12)], shape(a))
    do d = 1, 3
      y(d) = sum(sum(a, d, mask)**2) + sum(product(a, d, mask)) + norm2(norm2(a, d)**2)
      y(d + 3) = sum(maxval(a, d, mask)**2) + product(minval(a, d))
    end do
  end subroutine

  subroutine masks(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    y(1) = masked(x) + masked(x, x > 0.5d0)
    y(2) = maxval(x, x < 0.5d0)*minval(x, x > 0.5d0) + sum(x, n > 0) + product(x, n < 0)
    y(3) = x(maxloc(x, 1))*y(sum(minloc(y, back=.true.))) + count(x > 0.5d0)*x(findloc(x > 0.5d0, .true., 1))
    y(4) = norm2(x*1d-200)*1d200 + norm2(x*1d200)*1d-200 + norm2(0*x) + sum(x(:0))
  end subroutine

  real(8) function masked(x, mask)
    real(8) :: x(:)
    logical, optional :: mask(:)
    masked = sum(x*x, mask=mask)
  end function

  subroutine products(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: a(3, 2)
    integer :: whole(2, 2)
    complex(8) :: z(2)
    a = reshape(x(:6), [3, 2])
    whole = reshape([1, 2, n, 4], [2, 2])
    z = matmul(cmplx(y(:3), x(:3), 8), a)
    y(:2) = matmul(transpose(a), y(:3)) + matmul(whole, y(:2)) + abs(z)
    y(3:6) = reshape(matmul(transpose(a), a), [4])*aimag(dot_product(z, y(:2)) + product(z) + sum(z))
  end subroutine

  subroutine exponents(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    y(1) = fraction(x(1))*scale(x(2), n/8) + set_exponent(x(3), 2)*exponent(x(4)) + rrspacing(x(4))*epsilon(1d0)
    y(2) = mod(x(1), y(2)/3) + modulo(-x(2), y(3)/3) + spacing(x(1)) + nint(x(5))*x(6) + dim(x(1), x(2))
    y(3:5) = bessel_jn(1, 3, x(1)) + bessel_yn(0, 2, x(2) + 2)
  end subroutine

  subroutine reduced(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    y(1:2) = reduce(reshape(x(:6), [3, 2]), blend, 1)*reduce(x, blend, x > 0.3d0) + reduce(x(:0), blend, identity=y(1))
  end subroutine

  pure real(8) function blend(a, b)
    real(8), intent(in) :: a, b
    blend = sin(a) + b*b
  end function

  subroutine any_rank(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    y(1) = relay(x(::2))*relay(reshape(y(:6), [2, 3])) + relay(x(2))
  end subroutine

  real(8) function relay(a)
    real(8) :: a(..)
    relay = total(a)/size(a)
  end function

  real(8) function total(a)
    real(8) :: a(..)
    select rank (a)
    rank (0)
      total = a**2
    rank (1)
      total = sum(a**2)
    rank (2)
      total = product(a)
    end select
  end function

  subroutine neighbours(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    y(1) = nearest(x(1), 1d0)*nearest(x(2), -x(3))
  end subroutine

  subroutine complex_functions(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    complex(8) :: z, w
    integer :: i
    do i = 1, 4
      z = cmplx(x(i), y(i), 8)*(0, 1)**i
      w = sqrt(z) + exp(z)*log(z) + sin(z)/cos(z + 1) + tan(z)*sinh(z) + cosh(z)*tanh(z) + z**z + z**(i - 3) + z**5
      w = w + asin(z) + 2*acos(z) + 3*atan(z) + 4*asinh(z) + 5*acosh(z) + 6*atanh(z) + z**x(5) + 1/z**(-2_8)
      x(i) = real(w)/100
      y(i) = aimag(w)/100
    end do
  end subroutine
end module

program main
  use checking
  use kernels
  CHECK(dimensions)
  CHECK(masks)
  CHECK(products)
  CHECK(exponents)
  CHECK(reduced)
  CHECK(any_rank)
  CHECK(neighbours)
  CHECK(complex_functions)
  print *, 'PASS'
end program
