! Viscous Burgers equation on a periodic line with upwind differences, differentiated in viscosity and initial state.
module burgers1d_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: burgers1d

contains

  subroutine burgers1d(n, nsteps, dt, h, nu, u0, uobs, loss)
    integer, intent(in) :: n, nsteps
    real(dp), intent(in) :: dt, h, nu, u0(n), uobs(n)
    real(dp), intent(out) :: loss
    real(dp) :: u(0:n + 1), unew(n), slope, courant, diffusion
    integer :: i, step

    courant = dt/h
    diffusion = nu*dt/h**2
    do i = 1, n
      u(i) = u0(i)
    end do
    do step = 1, nsteps
      u(0) = u(n)
      u(n + 1) = u(1)
      do i = 1, n
        if (u(i) > 0) then
          slope = u(i) - u(i - 1)
        else
          slope = u(i + 1) - u(i)
        end if
        unew(i) = u(i) - courant*u(i)*slope + diffusion*(u(i + 1) - 2*u(i) + u(i - 1))
      end do
      do i = 1, n
        u(i) = unew(i)
      end do
    end do

    loss = 0
    do i = 1, n
      loss = loss + 0.5_dp*h*(u(i) - uobs(i))**2
    end do
  end subroutine burgers1d

end module burgers1d_model

include '../harness.f90'

module burgers1d_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use burgers1d_model, only: burgers1d
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: n, nsteps
  real(dp) :: dt, h
  real(dp), allocatable :: uobs(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    real(dp), parameter :: pi = acos(-1.0_dp)
    integer :: i

    ! The sizes are parsed at run time to keep them from being constants.
    sizes = '200 150'
    if (large) sizes = '5000 3800'
    read (sizes, *) n, nsteps
    h = 1.0_dp/n
    dt = 0.2_dp*h
    allocate (x0(1 + n), uobs(n))
    x0(1) = h
    do i = 1, n
      x0(1 + i) = 0.2_dp + sin(2*pi*i*h) + 0.3_dp*cos(6*pi*i*h)
      uobs(i) = 0.5_dp*cos(2*pi*i*h)
    end do
    dir = uniform(size(x0), -0.5_dp, 1.0_dp)
    dir(1) = x0(1)
  end subroutine setup

  subroutine run_primal()
    call burgers1d(n, nsteps, dt, h, x(1), x(2:), uobs, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(burgers1d, enzyme_const, n, enzyme_const, nsteps, enzyme_const, dt, &
      enzyme_const, h, enzyme_dup, x(1), dx(1), enzyme_dup, x(2:), dx(2:), enzyme_const, uobs, &
      enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(burgers1d, enzyme_const, n, enzyme_const, nsteps, enzyme_const, dt, &
      enzyme_const, h, enzyme_dup, x(1), dx(1), enzyme_dup, x(2:), dx(2:), enzyme_const, uobs, &
      enzyme_dup, loss, dloss)
  end subroutine run_forward

end module burgers1d_problem

program main
  use harness, only: benchmark
  use burgers1d_problem, only: dp, setup, run_primal, run_reverse, run_forward
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
