! Finance: the Monte Carlo price of an Asian basket option under local volatility, differentiated in the market data.
module markets
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none

  ! The volatility is tabulated against the logarithm of the price over the spot, evenly from -1 to 1.
  type :: asset
    real(dp) :: spot, dividend
    real(dp), allocatable :: smile(:)
  end type asset

  type :: market
    real(dp) :: rate, correlation
    type(asset), allocatable :: assets(:)
  end type market

contains

  pure real(dp) function volatility(stock, log_return)
    type(asset), intent(in) :: stock
    real(dp), intent(in) :: log_return
    real(dp) :: position
    integer :: knot

    position = 1 + 0.5_dp*(min(max(log_return, -1.0_dp), 1.0_dp) + 1)*(size(stock%smile) - 1)
    knot = min(int(position), size(stock%smile) - 1)
    volatility = stock%smile(knot) + (position - knot)*(stock%smile(knot + 1) - stock%smile(knot))
  end function volatility

end module markets

module option_model
  use markets
  implicit none
  private
  public :: price
  real(dp), parameter :: strike = 100, maturity = 1

contains

  ! shocks(0, :) moves the whole market, and each other row one asset.
  pure real(dp) function average_basket(today, shocks) result(average)
    type(market), intent(in) :: today
    real(dp), intent(in) :: shocks(0:, :)
    real(dp) :: log_return(size(today%assets)), noise(size(today%assets)), dt, sigma
    integer :: date, a

    dt = maturity/size(shocks, 2)
    log_return = 0
    average = 0
    do date = 1, size(shocks, 2)
      noise = sqrt(today%correlation)*shocks(0, date) + sqrt(1 - today%correlation)*shocks(1:, date)
      do a = 1, size(today%assets)
        sigma = volatility(today%assets(a), log_return(a))
        log_return(a) = log_return(a) + (today%rate - today%assets(a)%dividend - sigma**2/2)*dt &
          + sigma*sqrt(dt)*noise(a)
      end do
      average = average + sum(today%assets%spot*exp(log_return))
    end do
    average = average/(size(today%assets)*size(shocks, 2))
  end function average_basket

  subroutine price(dates, paths, today, shocks, value)
    integer, intent(in) :: dates, paths
    type(market), intent(in) :: today
    real(dp), intent(in) :: shocks(0:size(today%assets), dates, paths)
    real(dp), intent(out) :: value
    integer :: path

    value = 0
    do path = 1, paths
      value = value + max(average_basket(today, shocks(:, :, path)) - strike, 0.0_dp)
    end do
    value = exp(-today%rate*maturity)*value/paths
  end subroutine price

end module option_model

include '../harness.f90'

module basket_option_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use markets, only: market
  use option_model, only: price
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer, parameter :: knots = 12
  type(market) :: today, dtoday
  real(dp), allocatable :: shocks(:, :, :)
  integer :: n, dates, paths

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    integer :: a, draws

    sizes = '4 12 100'
    if (large) sizes = '10 50 5000'
    read (sizes, *) n, dates, paths
    x0 = [0.03_dp, 0.4_dp, (uniform(1, 90.0_dp, 115.0_dp), uniform(1, 0.0_dp, 0.03_dp), &
      uniform(knots, 0.2_dp, 0.3_dp), a=1, n)]
    draws = (n + 1)*dates*paths
    shocks = reshape(sqrt(-2*log(uniform(draws, 0.0_dp, 1.0_dp)))*cos(uniform(draws, 0.0_dp, acos(-1.0_dp))), &
      [n + 1, dates, paths])
    allocate (today%assets(n), dtoday%assets(n))
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine fill(it, values)
    type(market), intent(inout) :: it
    real(dp), intent(in) :: values(:)
    integer :: a, first

    it%rate = values(1)
    it%correlation = values(2)
    do a = 1, n
      first = 3 + (a - 1)*(knots + 2)
      it%assets(a)%spot = values(first)
      it%assets(a)%dividend = values(first + 1)
      it%assets(a)%smile = values(first + 2:first + knots + 1)
    end do
  end subroutine fill

  function flattened(it) result(values)
    type(market), intent(in) :: it
    real(dp), allocatable :: values(:)
    integer :: a

    values = [it%rate, it%correlation, (it%assets(a)%spot, it%assets(a)%dividend, it%assets(a)%smile, a=1, n)]
  end function flattened

  subroutine run_primal()
    call fill(today, x)
    call price(dates, paths, today, shocks, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call fill(today, x)
    call fill(dtoday, dx)
    call enzyme_autodiff(price, enzyme_const, dates, enzyme_const, paths, &
      enzyme_dup, today, dtoday, enzyme_const, shocks, &
      enzyme_dup, loss, dloss)
    dx = flattened(dtoday)
  end subroutine run_reverse

  subroutine run_forward()
    call fill(today, x)
    call fill(dtoday, dx)
    call enzyme_fwddiff(price, enzyme_const, dates, enzyme_const, paths, &
      enzyme_dup, today, dtoday, enzyme_const, shocks, &
      enzyme_dup, loss, dloss)
  end subroutine run_forward

end module basket_option_problem

program main
  use harness, only: benchmark
  use basket_option_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-7_dp)
end program main
