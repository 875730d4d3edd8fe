! Ecology: a food chain fitted to censuses with an adaptive Runge-Kutta solver, differentiated in its rates.
module food_chain
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none

  ! Each species eats the one before it.
  type :: community
    real(dp), allocatable :: growth(:), crowding(:), attack(:)
  end type community

contains

  ! Holling's second response: a predator's appetite saturates.
  elemental real(dp) function eaten(attack, prey, predators)
    real(dp), intent(in) :: attack, prey, predators

    eaten = attack*prey*predators/(1 + 0.3_dp*attack*prey)
  end function eaten

  subroutine rates(web, t, y, dydt)
    type(community), intent(in) :: web
    real(dp), intent(in) :: t, y(:)
    real(dp), intent(out) :: dydt(:)
    real(dp) :: flow(size(y) - 1), season
    integer :: n

    n = size(y)
    season = 1 + 0.5_dp*sin(t)
    flow = eaten(web%attack(2:), y(:n - 1), y(2:))
    dydt = y*(season*web%growth - web%crowding*y)
    dydt(:n - 1) = dydt(:n - 1) - flow
    dydt(2:) = dydt(2:) + 0.6_dp*flow
  end subroutine rates

end module food_chain

module runge_kutta
  use food_chain, only: dp, community, rates
  implicit none
  private
  public :: stepper, integrate

  type :: stepper
    real(dp) :: t = 0, h = 0.01_dp, tolerance = 1.0e-6_dp
    real(dp), allocatable :: y(:), k(:, :)
  end type stepper

contains

  ! Bogacki and Shampine's pair of orders 3 and 2. k(:, 1) holds the rates at the start of the step.
  subroutine try_step(s, web, h, trial, error)
    type(stepper), intent(inout) :: s
    type(community), intent(in) :: web
    real(dp), intent(in) :: h
    real(dp), intent(out) :: trial(:), error

    associate (k1 => s%k(:, 1), k2 => s%k(:, 2), k3 => s%k(:, 3), k4 => s%k(:, 4))
      call rates(web, s%t + h/2, s%y + h/2*k1, k2)
      call rates(web, s%t + 0.75_dp*h, s%y + 0.75_dp*h*k2, k3)
      trial = s%y + h/9*(2*k1 + 3*k2 + 4*k3)
      call rates(web, s%t + h, trial, k4)
      error = sqrt(sum((h/72*(-5*k1 + 6*k2 + 8*k3 - 9*k4)/(1 + abs(trial)))**2)/size(trial))/s%tolerance
    end associate
  end subroutine try_step

  subroutine integrate(s, web, finish)
    type(stepper), intent(inout) :: s
    type(community), intent(in) :: web
    real(dp), intent(in) :: finish
    real(dp) :: trial(size(s%y)), h, error
    logical :: last

    call rates(web, s%t, s%y, s%k(:, 1))
    do
      last = s%t + s%h >= finish
      h = merge(finish - s%t, s%h, last)
      call try_step(s, web, h, trial, error)
      if (error <= 1) then
        s%t = s%t + h
        s%y = trial
        s%k(:, 1) = s%k(:, 4)
        if (last) exit
      end if
      s%h = h*min(4.0_dp, max(0.2_dp, 0.9_dp*error**(-1.0_dp/3)))
    end do
  end subroutine integrate

end module runge_kutta

module census_model
  use food_chain, only: dp, community
  use runge_kutta, only: stepper, integrate
  implicit none

contains

  subroutine census_misfit(censuses, web, counts, loss)
    integer, intent(in) :: censuses
    type(community), intent(in) :: web
    real(dp), intent(in) :: counts(size(web%growth), censuses)
    real(dp), intent(out) :: loss
    type(stepper) :: s
    integer :: census

    s%y = counts(:, 1)
    allocate (s%k(size(s%y), 4))
    loss = 0
    do census = 2, censuses
      call integrate(s, web, real(census - 1, dp))
      loss = loss + sum((s%y - counts(:, census))**2)
    end do
  end subroutine census_misfit

end module census_model

include '../harness.f90'

module adaptive_ode_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use census_model, only: community, census_misfit
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  type(community) :: web, dweb
  real(dp), allocatable :: counts(:, :)
  integer :: n, censuses

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '20 6'
    if (large) sizes = '200 600'
    read (sizes, *) n, censuses
    x0 = [uniform(n, 0.8_dp, 1.6_dp), uniform(n, 0.6_dp, 1.0_dp), uniform(n, 0.3_dp, 0.8_dp)]
    counts = reshape(uniform(n*censuses, 0.5_dp, 1.5_dp), [n, censuses])
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine fill(it, values)
    type(community), intent(inout) :: it
    real(dp), intent(in) :: values(:)

    it%growth = values(:n)
    it%crowding = values(n + 1:2*n)
    it%attack = values(2*n + 1:)
  end subroutine fill

  subroutine run_primal()
    call fill(web, x)
    call census_misfit(censuses, web, counts, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call fill(web, x)
    call fill(dweb, dx)
    call enzyme_autodiff(census_misfit, enzyme_const, censuses, enzyme_dup, web, dweb, enzyme_const, counts, &
      enzyme_dup, loss, dloss)
    dx = [dweb%growth, dweb%crowding, dweb%attack]
  end subroutine run_reverse

  subroutine run_forward()
    call fill(web, x)
    call fill(dweb, dx)
    call enzyme_fwddiff(census_misfit, enzyme_const, censuses, enzyme_dup, web, dweb, enzyme_const, counts, &
      enzyme_dup, loss, dloss)
  end subroutine run_forward

end module adaptive_ode_problem

program main
  use harness, only: benchmark
  use adaptive_ode_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
