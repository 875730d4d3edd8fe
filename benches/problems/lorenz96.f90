! The data and the hook calls that the lorenz96 kernel and its twin share.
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
