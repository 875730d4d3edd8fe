! Time-stepped 2D diffusion with a varying conductivity, differentiated in conductivity and initial state.
module heat2d_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: heat2d

contains

  ! Advances u in place with fixed boundary values; r is dt/dx**2.
  subroutine heat2d(nx, ny, nsteps, r, kappa, u, div, uobs, loss)
    integer, intent(in) :: nx, ny, nsteps
    real(dp), intent(in) :: r, kappa(nx, ny), uobs(nx, ny)
    real(dp), intent(inout) :: u(nx, ny)
    real(dp), intent(out) :: div(nx, ny), loss
    real(dp) :: east, west, north, south
    integer :: i, j, step

    do step = 1, nsteps
      do j = 2, ny - 1
        do i = 2, nx - 1
          east = 0.5_dp*(kappa(i, j) + kappa(i + 1, j))*(u(i + 1, j) - u(i, j))
          west = 0.5_dp*(kappa(i, j) + kappa(i - 1, j))*(u(i, j) - u(i - 1, j))
          north = 0.5_dp*(kappa(i, j) + kappa(i, j + 1))*(u(i, j + 1) - u(i, j))
          south = 0.5_dp*(kappa(i, j) + kappa(i, j - 1))*(u(i, j) - u(i, j - 1))
          div(i, j) = east - west + north - south
        end do
      end do
      do j = 2, ny - 1
        do i = 2, nx - 1
          u(i, j) = u(i, j) + r*div(i, j)
        end do
      end do
    end do

    loss = 0
    do j = 1, ny
      do i = 1, nx
        loss = loss + 0.5_dp*(u(i, j) - uobs(i, j))**2
      end do
    end do
  end subroutine heat2d

end module heat2d_model

include '../harness.f90'
include '../problems/heat2d.f90'
