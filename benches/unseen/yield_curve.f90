! Finance: bonds priced from a natural cubic spline of interest rates, differentiated in the rates at its knots.
module yield_curve_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: pricing_error

contains

  subroutine fit_spline(n, t, y, curvature)
    integer, intent(in) :: n
    real(dp), intent(in) :: t(n), y(n)
    real(dp), intent(out) :: curvature(n)
    real(dp) :: upper(n), share, pivot, bend
    integer :: i

    upper(1) = 0
    curvature(1) = 0
    do i = 2, n - 1
      share = (t(i) - t(i - 1))/(t(i + 1) - t(i - 1))
      pivot = share*upper(i - 1) + 2
      upper(i) = (share - 1)/pivot
      bend = (y(i + 1) - y(i))/(t(i + 1) - t(i)) - (y(i) - y(i - 1))/(t(i) - t(i - 1))
      curvature(i) = (6*bend/(t(i + 1) - t(i - 1)) - share*curvature(i - 1))/pivot
    end do
    curvature(n) = 0
    do i = n - 1, 1, -1
      curvature(i) = curvature(i) + upper(i)*curvature(i + 1)
    end do
  end subroutine fit_spline

  real(dp) function spline_at(n, t, y, curvature, time)
    integer, intent(in) :: n
    real(dp), intent(in) :: t(n), y(n), curvature(n), time
    real(dp) :: width, left, right
    integer :: low, high, middle

    low = 1
    high = n
    do while (high - low > 1)
      middle = (low + high)/2
      if (t(middle) > time) then
        high = middle
      else
        low = middle
      end if
    end do
    width = t(high) - t(low)
    left = (t(high) - time)/width
    right = 1 - left
    spline_at = left*y(low) + right*y(high) &
      + width**2/6*((left**3 - left)*curvature(low) + (right**3 - right)*curvature(high))
  end function spline_at

  ! Each bond pays a coupon twice a year, counted back from its maturity.
  subroutine pricing_error(knots, bonds, maturity, rate, loss)
    integer, intent(in) :: knots, bonds
    real(dp), intent(in) :: maturity(bonds), rate(knots)
    real(dp), intent(out) :: loss
    real(dp) :: t(knots), curvature(knots), time, price, payment
    integer :: i

    do i = 1, knots
      t(i) = 30*(real(i - 1, dp)/(knots - 1))**1.5_dp
    end do
    call fit_spline(knots, t, rate, curvature)
    loss = 0
    do i = 1, bonds
      price = 0
      payment = 1.02_dp
      time = maturity(i)
      do while (time > 0)
        price = price + payment*exp(-time*spline_at(knots, t, rate, curvature, time)/100)
        payment = 0.02_dp
        time = time - 0.5_dp
      end do
      loss = loss + (price - 1)**2
    end do
  end subroutine pricing_error

end module yield_curve_model

include '../harness.f90'

module yield_curve_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use yield_curve_model, only: pricing_error
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: knots, bonds
  real(dp), allocatable :: maturity(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '12 200'
    if (large) sizes = '64 30000'
    read (sizes, *) knots, bonds
    maturity = uniform(bonds, 1.0_dp, 30.0_dp)
    x0 = uniform(knots, 3.0_dp, 4.0_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call pricing_error(knots, bonds, maturity, x, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(pricing_error, enzyme_const, knots, enzyme_const, bonds, enzyme_const, maturity, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(pricing_error, enzyme_const, knots, enzyme_const, bonds, enzyme_const, maturity, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module yield_curve_problem

program main
  use harness, only: benchmark
  use yield_curve_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
