! The external LAPACK solver dgesv, with pivoting and two right-hand sides, is differentiated in all of its real inputs.
! flags: -llapack -lblas
module kernel
  implicit none
  integer, parameter :: dp = kind(1d0), n = 15, m = 6
contains
  subroutine f(x, y)
    real(dp), intent(in) :: x(n)
    real(dp), intent(out) :: y(m)
    external :: dgesv
    real(dp) :: a(4, 3), b(3, 2)
    integer :: pivots(3), info, j
    a = 0
    do j = 1, 3
      a(1:3, j) = x(3*j - 2:3*j)
    end do
    ! These keep the matrix far from singular, and put its pivots off the diagonal.
    a(3, 1) = a(3, 1) + 3; a(1, 2) = a(1, 2) + 3; a(2, 3) = a(2, 3) + 3
    b(:, 1) = x(10:12); b(:, 2) = x(13:15)**2
    call dgesv(3, 2, a, 4, pivots, b, 3, info)
    if (info /= 0) error stop 'singular matrix'
    y = [b(:, 1), b(:, 1)*b(:, 2)]
  end subroutine
end module

include '../../support/jacobian.inc'
