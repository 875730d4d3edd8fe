! The data and the hook calls that the heat2d kernel and its twin share.
module heat2d_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use heat2d_model, only: heat2d
  use harness, only: x, dx, x0, dir, work, dwork, loss, dloss, uniform
  implicit none
  integer :: nx, ny, nsteps
  integer :: cells
  real(dp) :: r = 0.15_dp
  real(dp), allocatable :: uobs(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    ! The sizes are parsed at run time to keep them from being constants.
    sizes = '42 38 16'
    if (large) sizes = '300 280 200'
    read (sizes, *) nx, ny, nsteps
    cells = nx*ny
    allocate (x0(2*cells), work(cells), dwork(cells))
    x0(:cells) = uniform(cells, 0.5_dp, 1.5_dp)
    x0(cells + 1:) = uniform(cells, 0.0_dp, 1.0_dp)
    uobs = uniform(cells, 0.0_dp, 1.0_dp)
    work = 0
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call heat2d(nx, ny, nsteps, r, x(:cells), x(cells + 1:), work, uobs, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(heat2d, enzyme_const, nx, enzyme_const, ny, enzyme_const, nsteps, &
      enzyme_const, r, enzyme_dup, x(:cells), dx(:cells), &
      enzyme_dup, x(cells + 1:), dx(cells + 1:), enzyme_dup, work, dwork, enzyme_const, uobs, &
      enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(heat2d, enzyme_const, nx, enzyme_const, ny, enzyme_const, nsteps, &
      enzyme_const, r, enzyme_dup, x(:cells), dx(:cells), &
      enzyme_dup, x(cells + 1:), dx(cells + 1:), enzyme_dup, work, dwork, enzyme_const, uobs, &
      enzyme_dup, loss, dloss)
  end subroutine run_forward

end module heat2d_problem

program main
  use harness, only: benchmark
  use heat2d_problem, only: dp, setup, run_primal, run_reverse, run_forward
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-4_dp)
end program main
