! Lorenz-96 model integrated with RK4, with a final-state misfit differentiated in forcing and initial state.
module lorenz96_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: lorenz96

contains

  subroutine rhs(n, forcing, y, dydt)
    integer, intent(in) :: n
    real(dp), intent(in) :: forcing, y(n)
    real(dp), intent(out) :: dydt(n)
    integer :: i

    dydt(1) = (y(2) - y(n - 1))*y(n) - y(1) + forcing
    dydt(2) = (y(3) - y(n))*y(1) - y(2) + forcing
    do i = 3, n - 1
      dydt(i) = (y(i + 1) - y(i - 2))*y(i - 1) - y(i) + forcing
    end do
    dydt(n) = (y(1) - y(n - 2))*y(n - 1) - y(n) + forcing
  end subroutine rhs

  subroutine lorenz96(n, nsteps, dt, forcing, y0, yobs, loss)
    integer, intent(in) :: n, nsteps
    real(dp), intent(in) :: dt, forcing, y0(n), yobs(n)
    real(dp), intent(out) :: loss
    real(dp) :: y(n), stage(n), k1(n), k2(n), k3(n), k4(n)
    integer :: i, step

    do i = 1, n
      y(i) = y0(i)
    end do
    do step = 1, nsteps
      call rhs(n, forcing, y, k1)
      do i = 1, n
        stage(i) = y(i) + 0.5_dp*dt*k1(i)
      end do
      call rhs(n, forcing, stage, k2)
      do i = 1, n
        stage(i) = y(i) + 0.5_dp*dt*k2(i)
      end do
      call rhs(n, forcing, stage, k3)
      do i = 1, n
        stage(i) = y(i) + dt*k3(i)
      end do
      call rhs(n, forcing, stage, k4)
      do i = 1, n
        y(i) = y(i) + dt/6*(k1(i) + 2*k2(i) + 2*k3(i) + k4(i))
      end do
    end do

    loss = 0
    do i = 1, n
      loss = loss + 0.5_dp*(y(i) - yobs(i))**2
    end do
  end subroutine lorenz96

end module lorenz96_model

include '../harness.f90'
include '../problems/lorenz96.f90'
