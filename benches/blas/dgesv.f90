! The squared norm of the solution of a dense system, differentiated in the matrix and the right-hand side.
! flags: -lopenblas
module dgesv_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none

contains

  subroutine dgesv_loss(n, a, b, loss)
    integer, intent(in) :: n
    real(dp), intent(in) :: a(n, n), b(n)
    real(dp), intent(out) :: loss
    real(dp), allocatable :: factors(:, :)
    real(dp) :: solution(n)
    integer :: pivots(n), info

    factors = a
    solution = b
    call dgesv(n, 1, factors, n, pivots, solution, n, info)
    if (info /= 0) error stop 'the matrix is singular'
    loss = sum(solution**2)
  end subroutine dgesv_loss

end module dgesv_model

include '../harness.f90'

program main
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use harness
  use dgesv_model
  implicit none
  integer, save :: n

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)

contains

  subroutine setup(large)
    logical, intent(in) :: large

    call openblas_set_num_threads(1)
    n = merge(1000, 60, large)
    x0 = uniform(n*n + n, -1.0_dp, 1.0_dp)
    x0(:n*n:n + 1) = x0(:n*n:n + 1) + 2*sqrt(real(n, dp))
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call dgesv_loss(n, x(:n*n), x(n*n + 1:), loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(dgesv_loss, enzyme_const, n, enzyme_dup, x(:n*n), dx(:n*n), &
      enzyme_dup, x(n*n + 1:), dx(n*n + 1:), enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(dgesv_loss, enzyme_const, n, enzyme_dup, x(:n*n), dx(:n*n), &
      enzyme_dup, x(n*n + 1:), dx(n*n + 1:), enzyme_dup, loss, dloss)
  end subroutine run_forward

end program main
