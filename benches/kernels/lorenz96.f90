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

module lorenz96_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use lorenz96_model, only: lorenz96
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: n, nsteps
  real(dp) :: dt
  real(dp), allocatable :: yobs(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    ! The sizes are parsed at run time to keep them from being constants.
    sizes = '120 80'
    if (large) sizes = '4000 1900'
    read (sizes, *) n, nsteps
    dt = 1.0_dp/nsteps
    allocate (x0(1 + n))
    x0(1) = 8
    x0(2:) = uniform(n, -3.0_dp, 7.0_dp)
    yobs = uniform(n, -3.0_dp, 7.0_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call lorenz96(n, nsteps, dt, x(1), x(2:), yobs, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(lorenz96, enzyme_const, n, enzyme_const, nsteps, enzyme_const, dt, &
      enzyme_dup, x(1), dx(1), enzyme_dup, x(2:), dx(2:), enzyme_const, yobs, &
      enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(lorenz96, enzyme_const, n, enzyme_const, nsteps, enzyme_const, dt, &
      enzyme_dup, x(1), dx(1), enzyme_dup, x(2:), dx(2:), enzyme_const, yobs, &
      enzyme_dup, loss, dloss)
  end subroutine run_forward

end module lorenz96_problem

program main
  use harness, only: benchmark
  use lorenz96_problem, only: dp, setup, run_primal, run_reverse, run_forward
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
