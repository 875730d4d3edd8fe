! The data and the hook calls that the mlp kernel and its twin share.
module mlp_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use mlp_model, only: mlp
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: nin, nh, nout, batch
  integer :: last(6)
  real(dp), allocatable :: inputs(:), wanted(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    integer :: i

    ! The sizes are parsed at run time to keep them from being constants.
    sizes = '16 32 4 32'
    if (large) sizes = '96 192 10 400'
    read (sizes, *) nin, nh, nout, batch
    last = [nin*nh, nh, nh*nh, nh, nh*nout, nout]
    do i = 2, 6
      last(i) = last(i - 1) + last(i)
    end do
    x0 = uniform(last(6), -1.0_dp, 1.0_dp)
    x0 = x0*sqrt(3.0_dp/nh)
    inputs = uniform(nin*batch, -1.0_dp, 1.0_dp)
    wanted = uniform(nout*batch, -0.8_dp, 0.8_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call mlp(nin, nh, nout, batch, x(:last(1)), x(last(1) + 1:last(2)), x(last(2) + 1:last(3)), &
      x(last(3) + 1:last(4)), x(last(4) + 1:last(5)), x(last(5) + 1:), inputs, wanted, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(mlp, enzyme_const, nin, enzyme_const, nh, enzyme_const, nout, &
      enzyme_const, batch, enzyme_dup, x(:last(1)), dx(:last(1)), &
      enzyme_dup, x(last(1) + 1:last(2)), dx(last(1) + 1:last(2)), &
      enzyme_dup, x(last(2) + 1:last(3)), dx(last(2) + 1:last(3)), &
      enzyme_dup, x(last(3) + 1:last(4)), dx(last(3) + 1:last(4)), &
      enzyme_dup, x(last(4) + 1:last(5)), dx(last(4) + 1:last(5)), &
      enzyme_dup, x(last(5) + 1:), dx(last(5) + 1:), enzyme_const, inputs, &
      enzyme_const, wanted, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(mlp, enzyme_const, nin, enzyme_const, nh, enzyme_const, nout, &
      enzyme_const, batch, enzyme_dup, x(:last(1)), dx(:last(1)), &
      enzyme_dup, x(last(1) + 1:last(2)), dx(last(1) + 1:last(2)), &
      enzyme_dup, x(last(2) + 1:last(3)), dx(last(2) + 1:last(3)), &
      enzyme_dup, x(last(3) + 1:last(4)), dx(last(3) + 1:last(4)), &
      enzyme_dup, x(last(4) + 1:last(5)), dx(last(4) + 1:last(5)), &
      enzyme_dup, x(last(5) + 1:), dx(last(5) + 1:), enzyme_const, inputs, &
      enzyme_const, wanted, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module mlp_problem

program main
  use harness, only: benchmark
  use mlp_problem, only: dp, setup, run_primal, run_reverse, run_forward
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
