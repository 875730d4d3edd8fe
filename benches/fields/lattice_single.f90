! Porous flow: a lattice Boltzmann method in single precision, differentiated in the drag of each cell.
module lattice_model
  implicit none
  private
  public :: flow_misfit
  integer, parameter :: cx(9) = [0, 1, 0, -1, 0, 1, -1, -1, 1], cy(9) = [0, 0, 1, 0, -1, 1, 1, -1, -1]
  real, parameter :: weight(9) = [16, 4, 4, 4, 4, 1, 1, 1, 1]/36.0, omega = 1.2, inflow = 0.08

contains

  real function equilibrium(q, rho, ux, uy)
    integer, intent(in) :: q
    real, intent(in) :: rho, ux, uy
    real :: along

    along = 3*(cx(q)*ux + cy(q)*uy)
    equilibrium = weight(q)*rho*(1 + along + 0.5*along**2 - 1.5*(ux**2 + uy**2))
  end function equilibrium

  ! Each cell pulls its populations from its neighbours and relaxes them. The rim keeps the state of the inflow.
  subroutine stream_and_collide(nx, ny, drag, f, next)
    integer, intent(in) :: nx, ny
    real, intent(in) :: drag(nx, ny), f(0:nx + 1, 0:ny + 1, 9)
    real, intent(inout) :: next(0:nx + 1, 0:ny + 1, 9)
    real :: pulled(9), rho, ux, uy
    integer :: i, j, q

    do j = 1, ny
      do i = 1, nx
        rho = 0
        ux = 0
        uy = 0
        do q = 1, 9
          pulled(q) = f(i - cx(q), j - cy(q), q)
          rho = rho + pulled(q)
          ux = ux + cx(q)*pulled(q)
          uy = uy + cy(q)*pulled(q)
        end do
        ux = (1 - drag(i, j))*ux/rho
        uy = (1 - drag(i, j))*uy/rho
        do q = 1, 9
          next(i, j, q) = pulled(q) + omega*(equilibrium(q, rho, ux, uy) - pulled(q))
        end do
      end do
    end do
  end subroutine stream_and_collide

  subroutine flow_misfit(nx, ny, npairs, drag, wanted, loss)
    integer, intent(in) :: nx, ny, npairs
    real, intent(in) :: drag(nx, ny), wanted(nx, ny)
    real, intent(out) :: loss
    real :: f(0:nx + 1, 0:ny + 1, 9), g(0:nx + 1, 0:ny + 1, 9), momentum
    integer :: i, j, q, pair

    do q = 1, 9
      f(:, :, q) = equilibrium(q, 1.0, inflow, 0.0)
      g(:, :, q) = f(:, :, q)
    end do
    do pair = 1, npairs
      call stream_and_collide(nx, ny, drag, f, g)
      call stream_and_collide(nx, ny, drag, g, f)
    end do

    loss = 0
    do j = 1, ny
      do i = 1, nx
        momentum = 0
        do q = 1, 9
          momentum = momentum + cx(q)*f(i, j, q)
        end do
        loss = loss + (momentum - wanted(i, j))**2
      end do
    end do
  end subroutine flow_misfit

end module lattice_model

include '../harness.f90'

module lattice_single_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use lattice_model, only: flow_misfit
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: nx, ny, npairs
  real, allocatable :: drag(:), ddrag(:), wanted(:)
  real :: misfit, dmisfit

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '32 20 6'
    if (large) sizes = '256 160 120'
    read (sizes, *) nx, ny, npairs
    x0 = uniform(nx*ny, 0.0_dp, 0.02_dp)
    wanted = real(uniform(nx*ny, 0.0_dp, 0.02_dp))
    ! Of one sign, so that the slope stands well above the rounding of the loss.
    dir = uniform(size(x0), 0.0_dp, 0.02_dp)
  end subroutine setup

  subroutine run_primal()
    drag = real(x)
    call flow_misfit(nx, ny, npairs, drag, wanted, misfit)
    loss = misfit
  end subroutine run_primal

  subroutine run_reverse()
    drag = real(x)
    ddrag = real(dx)
    dmisfit = real(dloss)
    call enzyme_autodiff(flow_misfit, enzyme_const, nx, enzyme_const, ny, enzyme_const, npairs, &
      enzyme_dup, drag, ddrag, enzyme_const, wanted, enzyme_dup, misfit, dmisfit)
    loss = misfit
    dx = ddrag
  end subroutine run_reverse

  subroutine run_forward()
    drag = real(x)
    ddrag = real(dx)
    dmisfit = real(dloss)
    call enzyme_fwddiff(flow_misfit, enzyme_const, nx, enzyme_const, ny, enzyme_const, npairs, &
      enzyme_dup, drag, ddrag, enzyme_const, wanted, enzyme_dup, misfit, dmisfit)
    loss = misfit
    dloss = dmisfit
  end subroutine run_forward

end module lattice_single_problem

program main
  use harness, only: benchmark
  use lattice_single_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=2.0e-2_dp, single=.true.)
end program main
