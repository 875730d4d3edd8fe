! A dynamically scheduled loop with uneven work is differentiated although threads may take different iterations in each sweep.
! flags: -fopenmp
module kernel
  implicit none
  integer, parameter :: dp = kind(1d0), n = 24, m = 24
contains
  subroutine f(x, y)
    real(dp), intent(in) :: x(n)
    real(dp), intent(out) :: y(m)
    real(dp) :: s
    integer :: i, j
    !$omp parallel do num_threads(4) schedule(dynamic, 2) private(s, j)
    do i = 1, n
      s = x(i)
      do j = 1, 5*i
        s = 0.9_dp*s + 0.1_dp*sin(s*x(mod(j, n) + 1))
      end do
      y(i) = s*x(i)
    end do
    !$omp end parallel do
  end subroutine
end module

include '../../support/jacobian.inc'
