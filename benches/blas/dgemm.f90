! The squared norm of a product of two square matrices, differentiated in both.
! flags: -lopenblas
module dgemm_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none

contains

  subroutine dgemm_loss(n, a, b, loss)
    integer, intent(in) :: n
    real(dp), intent(in) :: a(n, n), b(n, n)
    real(dp), intent(out) :: loss
    real(dp), allocatable :: c(:, :)
    real(dp), external :: ddot

    allocate (c(n, n))
    call dgemm('N', 'N', n, n, n, 1.0_dp, a, n, b, n, 0.0_dp, c, n)
    loss = ddot(n*n, c, 1, c, 1)
  end subroutine dgemm_loss

end module dgemm_model

include '../harness.f90'

program main
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use harness
  use dgemm_model
  implicit none
  integer, save :: n

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)

contains

  subroutine setup(large)
    logical, intent(in) :: large

    call openblas_set_num_threads(1)
    n = merge(1000, 60, large)
    x0 = uniform(2*n*n, -1.0_dp, 1.0_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call dgemm_loss(n, x(:n*n), x(n*n + 1:), loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(dgemm_loss, enzyme_const, n, enzyme_dup, x(:n*n), dx(:n*n), &
      enzyme_dup, x(n*n + 1:), dx(n*n + 1:), enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(dgemm_loss, enzyme_const, n, enzyme_dup, x(:n*n), dx(:n*n), &
      enzyme_dup, x(n*n + 1:), dx(n*n + 1:), enzyme_dup, loss, dloss)
  end subroutine run_forward

end program main
