! A sum over all pairs of particles, so that every thread adds to the derivative of every input.
! flags: -fopenmp
module model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none

contains

  ! The first inputs are the positions and the charges.
  subroutine f(n, x, work, loss)
    integer, intent(in) :: n
    real(dp), intent(in) :: x(n*n/50, 2), work(n*n)
    real(dp), intent(out) :: loss
    integer :: i, j

    loss = 0
    !$omp parallel do private(j) reduction(+:loss)
    do i = 1, size(x, 1)
      do j = 1, size(x, 1)
        loss = loss + x(i, 2)*x(j, 2)/(0.1_dp + (x(i, 1) - x(j, 1))**2)
      end do
    end do
  end subroutine f

end module model

include '../speedup.f90'
