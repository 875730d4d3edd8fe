! One LSTM layer with a softmax read-out run over a sequence, with the cross-entropy differentiated in all weights.
module lstm_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: lstm

contains

  function sigmoid(z) result(s)
    real(dp), intent(in) :: z
    real(dp) :: s

    s = 1/(1 + exp(-z))
  end function sigmoid

  ! y = y + a*v
  subroutine add_product(rows, cols, a, v, y)
    integer, intent(in) :: rows, cols
    real(dp), intent(in) :: a(rows, cols), v(cols)
    real(dp), intent(inout) :: y(rows)
    integer :: i, j

    do j = 1, cols
      do i = 1, rows
        y(i) = y(i) + a(i, j)*v(j)
      end do
    end do
  end subroutine add_product

  subroutine lstm(nin, nh, nt, w_in, w_rec, bias, w_out, inputs, labels, loss)
    integer, intent(in) :: nin, nh, nt, labels(nt)
    real(dp), intent(in) :: w_in(4*nh, nin), w_rec(4*nh, nh), bias(4*nh), w_out(nin, nh)
    real(dp), intent(in) :: inputs(nin, nt)
    real(dp), intent(out) :: loss
    real(dp) :: hidden(nh), cell(nh), gates(4*nh), logits(nin), total
    integer :: i, t

    do i = 1, nh
      hidden(i) = 0
      cell(i) = 0
    end do
    loss = 0
    do t = 1, nt
      do i = 1, 4*nh
        gates(i) = bias(i)
      end do
      call add_product(4*nh, nin, w_in, inputs(1, t), gates)
      call add_product(4*nh, nh, w_rec, hidden, gates)
      do i = 1, nh
        cell(i) = sigmoid(gates(i))*cell(i) + sigmoid(gates(nh + i))*tanh(gates(2*nh + i))
        hidden(i) = sigmoid(gates(3*nh + i))*tanh(cell(i))
      end do

      do i = 1, nin
        logits(i) = 0
      end do
      call add_product(nin, nh, w_out, hidden, logits)
      total = 0
      do i = 1, nin
        total = total + exp(logits(i))
      end do
      loss = loss + (log(total) - logits(labels(t)))/nt
    end do
  end subroutine lstm

end module lstm_model

include '../harness.f90'

module lstm_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use lstm_model, only: lstm
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: nin, nh, nt
  integer :: last(4)
  integer, allocatable :: labels(:)
  real(dp), allocatable :: inputs(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    ! The sizes are parsed at run time to keep them from being constants.
    sizes = '12 20 40'
    if (large) sizes = '48 112 1500'
    read (sizes, *) nin, nh, nt
    last(1) = 4*nh*nin
    last(2) = last(1) + 4*nh*nh
    last(3) = last(2) + 4*nh
    last(4) = last(3) + nin*nh
    x0 = uniform(last(4), -1.0_dp, 1.0_dp)
    x0 = x0*1.5_dp/sqrt(real(nh, dp))
    inputs = uniform(nin*nt, -1.0_dp, 1.0_dp)
    labels = 1 + int(nin*uniform(nt, 0.0_dp, 1.0_dp))
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call lstm(nin, nh, nt, x(:last(1)), x(last(1) + 1:last(2)), x(last(2) + 1:last(3)), &
      x(last(3) + 1:), inputs, labels, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(lstm, enzyme_const, nin, enzyme_const, nh, enzyme_const, nt, &
      enzyme_dup, x(:last(1)), dx(:last(1)), &
      enzyme_dup, x(last(1) + 1:last(2)), dx(last(1) + 1:last(2)), &
      enzyme_dup, x(last(2) + 1:last(3)), dx(last(2) + 1:last(3)), &
      enzyme_dup, x(last(3) + 1:), dx(last(3) + 1:), enzyme_const, inputs, &
      enzyme_const, labels, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(lstm, enzyme_const, nin, enzyme_const, nh, enzyme_const, nt, &
      enzyme_dup, x(:last(1)), dx(:last(1)), &
      enzyme_dup, x(last(1) + 1:last(2)), dx(last(1) + 1:last(2)), &
      enzyme_dup, x(last(2) + 1:last(3)), dx(last(2) + 1:last(3)), &
      enzyme_dup, x(last(3) + 1:), dx(last(3) + 1:), enzyme_const, inputs, &
      enzyme_const, labels, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module lstm_problem

program main
  use harness, only: benchmark
  use lstm_problem, only: dp, setup, run_primal, run_reverse, run_forward
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-5_dp)
end program main
