! Calls to the external BLAS routines dgemm, daxpy and ddot are differentiated with transposes, padding, strides and active scalars.
! flags: -llapack -lblas
module kernel
  implicit none
  integer, parameter :: dp = kind(1d0), n = 20, m = 3
contains
  subroutine f(x, y)
    real(dp), intent(in) :: x(n)
    real(dp), intent(out) :: y(m)
    real(dp), external :: ddot
    external :: dgemm, daxpy
    real(dp) :: a(4, 2), b(3, 2), c(2, 2), d(3, 2), alpha, beta
    a = 0
    a(1:3, 1) = x(1:3); a(1:3, 2) = x(4:6)
    b(:, 1) = x(7:9); b(:, 2) = x(10:12)
    c(:, 1) = x(13:14); c(:, 2) = x(15:16)
    alpha = x(17)/2; beta = x(18)
    call dgemm('T', 'N', 2, 2, 3, alpha, a, 4, b, 3, beta, c, 2)
    d = 0
    call dgemm('N', 'T', 3, 2, 2, 0.5_dp, b, 3, c, 2, 0.0_dp, d, 3)
    ! b is overwritten after both products have read it.
    call daxpy(3, x(19), d, 2, b, 1)
    y(1) = ddot(6, b, 1, d, 1)/10
    y(2) = ddot(2, c(1, 1), 2, a(2, 1), 4)*x(20)
    y(3) = ddot(4, c, 1, c, 1)/10
  end subroutine
end module

include '../../support/jacobian.inc'
