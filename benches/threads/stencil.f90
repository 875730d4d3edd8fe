! Nonlinear diffusion on a square, with a parallel loop over columns for each half of a step.
! flags: -fopenmp
module model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none

contains

  subroutine f(n, u, change, loss)
    integer, intent(in) :: n
    real(dp), intent(inout) :: u(n, n), change(n, n)
    real(dp), intent(out) :: loss
    integer :: i, j, step

    do step = 1, 40
      !$omp parallel do private(i)
      do j = 2, n - 1
        do i = 2, n - 1
          change(i, j) = u(i, j)*(u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4*u(i, j))
        end do
      end do
      !$omp parallel do private(i)
      do j = 2, n - 1
        do i = 2, n - 1
          u(i, j) = u(i, j) + 0.1_dp*change(i, j)
        end do
      end do
    end do
    loss = sum(u(:, n/3)**2)
  end subroutine f

end module model

include '../speedup.f90'
