! Statistics: the residual of a least-squares fit by Householder reflections, differentiated in the design matrix.
module regression_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: residual

contains

  ! Reflects columns k + 1 onwards, so that column k would end at its diagonal.
  subroutine reflect(m, n, k, a)
    integer, intent(in) :: m, n, k
    real(dp), intent(inout) :: a(m, n)
    real(dp) :: length, overlap
    integer :: i, j

    length = 0
    do i = k, m
      length = length + a(i, k)**2
    end do
    length = sign(sqrt(length), a(k, k))
    a(k, k) = a(k, k) + length
    do j = k + 1, n
      overlap = 0
      do i = k, m
        overlap = overlap + a(i, k)*a(i, j)
      end do
      overlap = overlap/(length*a(k, k))
      do i = k, m
        a(i, j) = a(i, j) - overlap*a(i, k)
      end do
    end do
  end subroutine reflect

  subroutine residual(cases, factors, response, design, loss)
    integer, intent(in) :: cases, factors
    real(dp), intent(in) :: response(cases), design(cases, factors)
    real(dp), intent(out) :: loss
    real(dp) :: a(cases, factors + 1)
    integer :: i, j

    do i = 1, cases
      do j = 1, factors
        a(i, j) = design(i, j)
      end do
      a(i, factors + 1) = response(i)
    end do
    do j = 1, factors
      call reflect(cases, factors + 1, j, a)
    end do
    loss = 0
    do i = factors + 1, cases
      loss = loss + a(i, factors + 1)**2
    end do
  end subroutine residual

end module regression_model

include '../harness.f90'

module regression_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use regression_model, only: residual
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: cases, factors
  real(dp), allocatable :: response(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '100 12'
    if (large) sizes = '2000 150'
    read (sizes, *) cases, factors
    response = uniform(cases, -1.0_dp, 1.0_dp)
    x0 = uniform(cases*factors, -1.0_dp, 1.0_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call residual(cases, factors, response, x, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(residual, enzyme_const, cases, enzyme_const, factors, enzyme_const, response, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(residual, enzyme_const, cases, enzyme_const, factors, enzyme_const, response, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module regression_problem

program main
  use harness, only: benchmark
  use regression_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
