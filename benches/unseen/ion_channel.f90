! Electrophysiology: the likelihood of a current trace under a hidden Markov model, differentiated in its rates and levels.
module ion_channel_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: surprise

contains

  ! The last column of theta has each state's current.
  subroutine surprise(states, samples, trace, theta, loss)
    integer, intent(in) :: states, samples
    real(dp), intent(in) :: trace(samples), theta(states, states + 1)
    real(dp), intent(out) :: loss
    real(dp) :: jump(states, states), belief(states), next(states), total
    integer :: i, j, t

    do i = 1, states
      total = 0
      do j = 1, states
        jump(i, j) = exp(theta(i, j))
        total = total + jump(i, j)
      end do
      do j = 1, states
        jump(i, j) = jump(i, j)/total
      end do
      belief(i) = 1.0_dp/states
    end do
    loss = 0
    do t = 1, samples
      total = 0
      do j = 1, states
        next(j) = 0
        do i = 1, states
          next(j) = next(j) + belief(i)*jump(i, j)
        end do
        next(j) = next(j)*exp(-0.5_dp*(trace(t) - theta(j, states + 1))**2)
        total = total + next(j)
      end do
      do j = 1, states
        belief(j) = next(j)/total
      end do
      loss = loss - log(total)/samples
    end do
  end subroutine surprise

end module ion_channel_model

include '../harness.f90'

module ion_channel_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use ion_channel_model, only: surprise
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: states, samples
  real(dp), allocatable :: trace(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '6 500'
    if (large) sizes = '32 40000'
    read (sizes, *) states, samples
    trace = uniform(samples, -2.0_dp, 2.0_dp)
    x0 = uniform(states*(states + 1), -1.5_dp, 1.5_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call surprise(states, samples, trace, x, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(surprise, enzyme_const, states, enzyme_const, samples, enzyme_const, trace, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(surprise, enzyme_const, states, enzyme_const, samples, enzyme_const, trace, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module ion_channel_problem

program main
  use harness, only: benchmark
  use ion_channel_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
