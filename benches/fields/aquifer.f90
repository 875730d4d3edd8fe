! Groundwater: steady heads by over-relaxed Gauss-Seidel sweeps, differentiated in the log conductivity.
module aquifer_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: head_misfit
  real(dp), parameter :: omega = 1.7_dp

contains

  ! Heads are fixed all round the edge; conductances between cells are harmonic means.
  subroutine head_misfit(n, sweeps, recharge, log_k, loss)
    integer, intent(in) :: n, sweeps
    real(dp), intent(in) :: recharge(n, n), log_k(n, n)
    real(dp), intent(out) :: loss
    real(dp) :: h(n, n), k(n, n), east(n, n), north(n, n), inflow, total
    integer :: i, j, sweep, colour

    do j = 1, n
      do i = 1, n
        k(i, j) = exp(log_k(i, j))
        h(i, j) = 1 - real(i, dp)/n
      end do
    end do
    do j = 1, n - 1
      do i = 1, n - 1
        east(i, j) = 2*k(i, j)*k(i + 1, j)/(k(i, j) + k(i + 1, j))
        north(i, j) = 2*k(i, j)*k(i, j + 1)/(k(i, j) + k(i, j + 1))
      end do
    end do
    do sweep = 1, sweeps
      do colour = 0, 1
        do j = 2, n - 1
          do i = 2 + mod(j + colour, 2), n - 1, 2
            total = east(i, j) + east(i - 1, j) + north(i, j) + north(i, j - 1)
            inflow = east(i, j)*h(i + 1, j) + east(i - 1, j)*h(i - 1, j) &
              + north(i, j)*h(i, j + 1) + north(i, j - 1)*h(i, j - 1) + recharge(i, j)
            h(i, j) = h(i, j) + omega*(inflow/total - h(i, j))
          end do
        end do
      end do
    end do
    ! There is an observation well in every fourth cell.
    loss = 0
    do j = 3, n - 1, 4
      do i = 3, n - 1, 4
        loss = loss + (h(i, j) - 0.5_dp)**2
      end do
    end do
  end subroutine head_misfit

end module aquifer_model

include '../harness.f90'

module aquifer_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use aquifer_model, only: head_misfit
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: n, sweeps
  real(dp), allocatable :: recharge(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '20 50'
    if (large) sizes = '160 500'
    read (sizes, *) n, sweeps
    recharge = uniform(n*n, -0.01_dp, 0.012_dp)
    x0 = uniform(n*n, -1.0_dp, 1.0_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call head_misfit(n, sweeps, recharge, x, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(head_misfit, enzyme_const, n, enzyme_const, sweeps, enzyme_const, recharge, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(head_misfit, enzyme_const, n, enzyme_const, sweeps, enzyme_const, recharge, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module aquifer_problem

program main
  use harness, only: benchmark
  use aquifer_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-5_dp)
end program main
