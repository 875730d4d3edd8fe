! Hydrology: daily snow, soil and groundwater stores of river basins, differentiated in their parameters.
module catchment_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: flow_misfit

contains

  ! The parameters are melt rate, soil capacity, runoff exponent, percolation and two recession constants.
  subroutine flow_misfit(basins, days, rain, air, observed, p, loss)
    integer, intent(in) :: basins, days
    real(dp), intent(in) :: rain(days, basins), air(days), observed(days, basins), p(6, basins)
    real(dp), intent(out) :: loss
    real(dp) :: snow, soil, upper, lower, water, melt, recharge, percolation, quick, slow, flow
    integer :: b, day

    loss = 0
    do b = 1, basins
      snow = 0
      soil = p(2, b)/2
      upper = 1
      lower = 20
      flow = 1
      do day = 1, days
        if (air(day) < 0) then
          snow = snow + rain(day, b)
          water = 0
        else
          melt = min(snow, p(1, b)*air(day))
          snow = snow - melt
          water = rain(day, b) + melt
        end if
        recharge = 0
        if (water > 0) recharge = water*min(1.0_dp, soil/p(2, b))**p(3, b)
        soil = soil + water - recharge
        soil = soil - 0.2_dp*max(air(day), 0.0_dp)*min(1.0_dp, soil/(0.7_dp*p(2, b)))
        percolation = min(upper + recharge, p(4, b))
        upper = upper + recharge - percolation
        quick = p(5, b)*upper
        slow = p(6, b)*lower
        upper = upper - quick
        lower = lower + percolation - slow
        flow = 0.6_dp*flow + 0.4_dp*(quick + slow)
        loss = loss + log((flow + 0.1_dp)/observed(day, b))**2
      end do
    end do
  end subroutine flow_misfit

end module catchment_model

include '../harness.f90'

module catchment_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use catchment_model, only: flow_misfit
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: days, basins
  real(dp), allocatable :: rain(:), air(:), observed(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    integer :: i

    sizes = '730 2'
    if (large) sizes = '7300 110'
    read (sizes, *) days, basins
    rain = max(0.0_dp, uniform(days*basins, -14.0_dp, 14.0_dp))
    air = [(7 + 12*sin(0.0172_dp*i), i=1, days)] + uniform(days, -4.0_dp, 4.0_dp)
    observed = uniform(days*basins, 0.5_dp, 4.0_dp)
    x0 = [([3.0_dp, 200.0_dp, 2.0_dp, 1.5_dp, 0.2_dp, 0.04_dp], i=1, basins)]*uniform(6*basins, 0.8_dp, 1.2_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call flow_misfit(basins, days, rain, air, observed, x, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(flow_misfit, enzyme_const, basins, enzyme_const, days, enzyme_const, rain, &
      enzyme_const, air, enzyme_const, observed, enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(flow_misfit, enzyme_const, basins, enzyme_const, days, enzyme_const, rain, enzyme_const, air, &
      enzyme_const, observed, enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module catchment_problem

program main
  use harness, only: benchmark
  use catchment_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-7_dp)
end program main
