! lorenz96 with assumed-shape arrays, allocatables and an array-valued function.
module lorenz96_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: lorenz96

contains

  pure function rhs(forcing, y) result(dydt)
    real(dp), intent(in) :: forcing, y(:)
    real(dp) :: dydt(size(y))

    associate (n => size(y))
      dydt(1) = (y(2) - y(n - 1))*y(n) - y(1) + forcing
      dydt(2) = (y(3) - y(n))*y(1) - y(2) + forcing
      dydt(3:n - 1) = (y(4:) - y(:n - 3))*y(2:n - 2) - y(3:n - 1) + forcing
      dydt(n) = (y(1) - y(n - 2))*y(n - 1) - y(n) + forcing
    end associate
  end function rhs

  subroutine step(dt, forcing, y)
    real(dp), intent(in) :: dt, forcing
    real(dp), intent(inout) :: y(:)
    real(dp), allocatable :: k1(:), k2(:), k3(:), k4(:)

    k1 = rhs(forcing, y)
    k2 = rhs(forcing, y + 0.5_dp*dt*k1)
    k3 = rhs(forcing, y + 0.5_dp*dt*k2)
    k4 = rhs(forcing, y + dt*k3)
    y = y + dt/6*(k1 + 2*k2 + 2*k3 + k4)
  end subroutine step

  subroutine lorenz96(n, nsteps, dt, forcing, y0, yobs, loss)
    integer, intent(in) :: n, nsteps
    real(dp), intent(in) :: dt, forcing, y0(n), yobs(n)
    real(dp), intent(out) :: loss
    real(dp), allocatable :: y(:)
    integer :: i

    y = y0
    do i = 1, nsteps
      call step(dt, forcing, y)
    end do
    loss = sum(0.5_dp*(y - yobs)**2)
  end subroutine lorenz96

end module lorenz96_model

include '../harness.f90'
include '../problems/lorenz96.f90'
