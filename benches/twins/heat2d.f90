! heat2d with assumed-shape arrays, allocatables and array syntax.
module heat2d_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: heat2d

contains

  subroutine divergence(kappa, u, div)
    real(dp), intent(in) :: kappa(:, :), u(:, :)
    real(dp), allocatable, intent(inout) :: div(:, :)

    associate (m => size(u, 1), n => size(u, 2))
      associate (k => kappa(2:m - 1, 2:n - 1), c => u(2:m - 1, 2:n - 1))
        div = 0.5_dp*(k + kappa(3:, 2:n - 1))*(u(3:, 2:n - 1) - c) &
              - 0.5_dp*(k + kappa(:m - 2, 2:n - 1))*(c - u(:m - 2, 2:n - 1)) &
              + 0.5_dp*(k + kappa(2:m - 1, 3:))*(u(2:m - 1, 3:) - c) &
              - 0.5_dp*(k + kappa(2:m - 1, :n - 2))*(c - u(2:m - 1, :n - 2))
      end associate
    end associate
  end subroutine divergence

  subroutine advance(nsteps, r, kappa, u)
    integer, intent(in) :: nsteps
    real(dp), intent(in) :: r, kappa(:, :)
    real(dp), intent(inout) :: u(:, :)
    real(dp), allocatable :: div(:, :)
    integer :: step

    do step = 1, nsteps
      call divergence(kappa, u, div)
      associate (inside => u(2:size(u, 1) - 1, 2:size(u, 2) - 1))
        inside = inside + r*div
      end associate
    end do
  end subroutine advance

  subroutine heat2d(nx, ny, nsteps, r, kappa, u, unused, uobs, loss)
    integer, intent(in) :: nx, ny, nsteps
    real(dp), intent(in) :: r, kappa(nx, ny), unused(nx, ny), uobs(nx, ny)
    real(dp), intent(inout) :: u(nx, ny)
    real(dp), intent(out) :: loss

    call advance(nsteps, r, kappa, u)
    loss = sum(0.5_dp*(u - uobs)**2)
  end subroutine heat2d

end module heat2d_model

include '../harness.f90'
include '../problems/heat2d.f90'
