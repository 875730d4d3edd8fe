! Language modelling: causal multi-head self-attention over a sequence, differentiated in its projections.
module attention_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: prediction_error
  integer, parameter :: heads = 4

contains

  subroutine project(d, n, w, input, output)
    integer, intent(in) :: d, n
    real(dp), intent(in) :: w(d, d), input(d, n)
    real(dp), intent(out) :: output(d, n)
    integer :: t, i, j

    do t = 1, n
      do i = 1, d
        output(i, t) = 0
      end do
      do j = 1, d
        do i = 1, d
          output(i, t) = output(i, t) + w(i, j)*input(j, t)
        end do
      end do
    end do
  end subroutine project

  ! Each position attends to those up to itself, and should predict the next token's embedding.
  subroutine prediction_error(d, n, batch, tokens, w, loss)
    integer, intent(in) :: d, n, batch
    real(dp), intent(in) :: tokens(d, n, batch), w(d, d, 4)
    real(dp), intent(out) :: loss
    real(dp) :: q(d, n), k(d, n), v(d, n), mixed(d, n), output(d, n), score(n), top, total
    integer :: b, h, t, s, i, lo, hi

    loss = 0
    do b = 1, batch
      call project(d, n, w(1, 1, 1), tokens(1, 1, b), q)
      call project(d, n, w(1, 1, 2), tokens(1, 1, b), k)
      call project(d, n, w(1, 1, 3), tokens(1, 1, b), v)
      do h = 1, heads
        lo = (h - 1)*(d/heads) + 1
        hi = h*(d/heads)
        do t = 1, n
          top = -huge(top)
          do s = 1, t
            total = 0
            do i = lo, hi
              total = total + q(i, t)*k(i, s)
            end do
            score(s) = total/sqrt(real(d/heads, dp))
            top = max(top, score(s))
          end do
          total = 0
          do s = 1, t
            score(s) = exp(score(s) - top)
            total = total + score(s)
          end do
          do i = lo, hi
            mixed(i, t) = 0
          end do
          do s = 1, t
            do i = lo, hi
              mixed(i, t) = mixed(i, t) + score(s)/total*v(i, s)
            end do
          end do
        end do
      end do
      call project(d, n, w(1, 1, 4), mixed, output)
      do t = 1, n - 1
        do i = 1, d
          loss = loss + (output(i, t) - tokens(i, t + 1, b))**2
        end do
      end do
    end do
  end subroutine prediction_error

end module attention_model

include '../harness.f90'

module attention_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use attention_model, only: prediction_error
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: d, n, batch
  real(dp), allocatable :: tokens(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '16 16 4'
    if (large) sizes = '64 128 26'
    read (sizes, *) d, n, batch
    tokens = uniform(d*n*batch, -1.0_dp, 1.0_dp)
    x0 = uniform(4*d*d, -0.3_dp, 0.3_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call prediction_error(d, n, batch, tokens, x, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(prediction_error, enzyme_const, d, enzyme_const, n, enzyme_const, batch, &
      enzyme_const, tokens, enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(prediction_error, enzyme_const, d, enzyme_const, n, enzyme_const, batch, &
      enzyme_const, tokens, enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module attention_problem

program main
  use harness, only: benchmark
  use attention_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=2.0e-5_dp)
end program main
