! Transport: cars that follow each other round a ring road, differentiated in the habits of each driver.
module traffic_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: fuel_use

contains

  ! The intelligent driver model.
  pure real(dp) function acceleration(speed, gap, closing, wish, headway, vigour)
    real(dp), intent(in) :: speed, gap, closing, wish, headway, vigour
    real(dp) :: wanted

    wanted = 2 + max(0.0_dp, speed*headway + speed*closing/(2*sqrt(1.5_dp*vigour)))
    acceleration = vigour*(1 - (speed/wish)**4 - (wanted/gap)**2)
  end function acceleration

  subroutine fuel_use(cars, steps, start, driver, loss)
    integer, intent(in) :: cars, steps
    real(dp), intent(in) :: start(cars), driver(3, cars)
    real(dp), intent(out) :: loss
    real(dp), parameter :: dt = 0.1_dp, spacing = 40
    real(dp) :: position(cars), speed(cars), push(cars), gap
    integer :: i, leader, step

    do i = 1, cars
      position(i) = spacing*i
      speed(i) = start(i)
    end do
    loss = 0
    do step = 1, steps
      do i = 1, cars
        leader = i + 1
        if (i == cars) leader = 1
        gap = position(leader) - position(i) - 5
        if (i == cars) gap = gap + spacing*cars
        push(i) = acceleration(speed(i), gap, speed(i) - speed(leader), 30*driver(1, i), driver(2, i), driver(3, i))
      end do
      do i = 1, cars
        speed(i) = speed(i) + dt*push(i)
        position(i) = position(i) + dt*speed(i)
        if (push(i) > 0) loss = loss + dt*speed(i)*push(i)**2/cars
      end do
    end do
  end subroutine fuel_use

end module traffic_model

include '../harness.f90'

module traffic_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use traffic_model, only: fuel_use
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: cars, steps
  real(dp), allocatable :: start(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '40 200'
    if (large) sizes = '3000 1500'
    read (sizes, *) cars, steps
    start = uniform(cars, 14.0_dp, 16.0_dp)
    x0 = uniform(3*cars, 0.9_dp, 1.3_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call fuel_use(cars, steps, start, x, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(fuel_use, enzyme_const, cars, enzyme_const, steps, enzyme_const, start, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(fuel_use, enzyme_const, cars, enzyme_const, steps, enzyme_const, start, &
      enzyme_dup, x, dx, enzyme_dup, loss, dloss)
  end subroutine run_forward

end module traffic_problem

program main
  use harness, only: benchmark
  use traffic_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
