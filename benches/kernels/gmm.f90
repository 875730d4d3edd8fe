! Gaussian-mixture log-likelihood with a Wishart prior, differentiated in weights, means and inverse covariance factors.
module gmm_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: gmm
  real(dp), parameter :: pi = acos(-1.0_dp)

contains

  function log_sum_exp(n, v) result(s)
    integer, intent(in) :: n
    real(dp), intent(in) :: v(n)
    real(dp) :: s, top
    integer :: i

    top = v(1)
    do i = 2, n
      if (v(i) > top) top = v(i)
    end do
    s = 0
    do i = 1, n
      s = s + exp(v(i) - top)
    end do
    s = log(s) + top
  end function log_sum_exp

  ! y = Q*v, where Q has the given diagonal and its strict lower triangle packed by columns.
  subroutine apply_factor(d, diagonal, lower, v, y)
    integer, intent(in) :: d
    real(dp), intent(in) :: diagonal(d), lower(d*(d - 1)/2), v(d)
    real(dp), intent(out) :: y(d)
    integer :: i, j, p

    do i = 1, d
      y(i) = diagonal(i)*v(i)
    end do
    p = 0
    do j = 1, d
      do i = j + 1, d
        p = p + 1
        y(i) = y(i) + lower(p)*v(j)
      end do
    end do
  end subroutine apply_factor

  ! Each column of icf holds the logarithm of Q's diagonal and then its strict lower triangle.
  subroutine gmm(d, k, n, alpha, means, icf, points, gamma, m, loss)
    integer, intent(in) :: d, k, n, m
    real(dp), intent(in) :: alpha(k), means(d, k), icf(d*(d + 1)/2, k), points(d, n), gamma
    real(dp), intent(out) :: loss
    real(dp) :: diagonal(d, k), log_det(k), centred(d), y(d), term(k), norm2
    integer :: i, c, p

    do c = 1, k
      log_det(c) = 0
      do i = 1, d
        log_det(c) = log_det(c) + icf(i, c)
        diagonal(i, c) = exp(icf(i, c))
      end do
    end do

    loss = -0.5_dp*n*d*log(2*pi)
    do p = 1, n
      do c = 1, k
        do i = 1, d
          centred(i) = points(i, p) - means(i, c)
        end do
        call apply_factor(d, diagonal(1, c), icf(d + 1, c), centred, y)
        norm2 = 0
        do i = 1, d
          norm2 = norm2 + y(i)**2
        end do
        term(c) = alpha(c) + log_det(c) - 0.5_dp*norm2
      end do
      loss = loss + log_sum_exp(k, term)
    end do
    loss = loss - n*log_sum_exp(k, alpha)

    do c = 1, k
      norm2 = 0
      do i = 1, d
        norm2 = norm2 + diagonal(i, c)**2
      end do
      do i = d + 1, d*(d + 1)/2
        norm2 = norm2 + icf(i, c)**2
      end do
      loss = loss + 0.5_dp*gamma**2*norm2 - m*log_det(c)
    end do
  end subroutine gmm

end module gmm_model

include '../harness.f90'

module gmm_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use gmm_model, only: gmm
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: d, k, n
  integer :: m = 2, first_icf
  real(dp) :: gamma = 1
  real(dp), allocatable :: points(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    ! The sizes are parsed at run time to keep them from being constants.
    sizes = '10 5 150'
    if (large) sizes = '32 25 3400'
    read (sizes, *) d, k, n
    first_icf = k + d*k + 1
    allocate (x0(k + d*k + k*d*(d + 1)/2))
    x0(:first_icf - 1) = uniform(first_icf - 1, -0.5_dp, 0.5_dp)
    x0(first_icf:) = uniform(k*d*(d + 1)/2, -0.2_dp, 0.2_dp)
    points = uniform(d*n, -1.5_dp, 1.5_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call gmm(d, k, n, x(:k), x(k + 1:first_icf - 1), x(first_icf:), points, gamma, m, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(gmm, enzyme_const, d, enzyme_const, k, enzyme_const, n, &
      enzyme_dup, x(:k), dx(:k), enzyme_dup, x(k + 1:first_icf - 1), dx(k + 1:first_icf - 1), &
      enzyme_dup, x(first_icf:), dx(first_icf:), enzyme_const, points, enzyme_const, gamma, &
      enzyme_const, m, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(gmm, enzyme_const, d, enzyme_const, k, enzyme_const, n, &
      enzyme_dup, x(:k), dx(:k), enzyme_dup, x(k + 1:first_icf - 1), dx(k + 1:first_icf - 1), &
      enzyme_dup, x(first_icf:), dx(first_icf:), enzyme_const, points, enzyme_const, gamma, &
      enzyme_const, m, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module gmm_problem

program main
  use harness, only: benchmark
  use gmm_problem, only: dp, setup, run_primal, run_reverse, run_forward
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-5_dp)
end program main
