! A region whose shared loops are in a fixed-form file, and sum into COMMON.
! flags: -fopenmp
! routes: lto-O2
! with: ../../support/library/orphans.f
module kernel
  implicit none
  integer, parameter :: dp = kind(1d0), n = 17, m = 17
contains
  subroutine f(x, y)
    real(dp), intent(in) :: x(n)
    real(dp), intent(out) :: y(m)
    real(dp) :: total
    real :: gain
    common /shared/ total, gain
    total = x(1); gain = 0.25; y = x
    !$omp parallel num_threads(3)
    call sweep(n, x, y)
    !$omp end parallel
    y(1) = total
  end subroutine
end module

include '../../support/jacobian.inc'
