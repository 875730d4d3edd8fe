! Astrodynamics: a satellite under zonal gravity and drag fitted to ranges, differentiated in its start and forces.
module orbit_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: range_misfit
  real(dp), parameter :: dt = 0.01_dp, spin = 0.0588_dp, scale_height = 0.01_dp

contains

  ! Rates of position and velocity, in units of the planet's radius and gravitational parameter.
  subroutine rates(degree, zonal, drag, y, f)
    integer, intent(in) :: degree
    real(dp), intent(in) :: zonal(2:degree), drag, y(6)
    real(dp), intent(out) :: f(6)
    real(dp) :: r, inverse, u, p, p1, p2, slope, power, radial, polar, wind(3), friction
    integer :: n, k

    r = sqrt(y(1)**2 + y(2)**2 + y(3)**2)
    inverse = 1/r
    u = y(3)/r
    p2 = 1
    p1 = u
    slope = 1
    power = inverse
    radial = -1
    polar = 0
    ! Legendre polynomials and their slopes by recurrence.
    do n = 2, degree
      p = ((2*n - 1)*u*p1 - (n - 1)*p2)/n
      slope = n*p1 + u*slope
      power = power*inverse
      radial = radial + zonal(n)*power*((n + 1)*p + u*slope)
      polar = polar - zonal(n)*power*slope
      p2 = p1
      p1 = p
    end do
    wind(1) = y(4) + spin*y(2)
    wind(2) = y(5) - spin*y(1)
    wind(3) = y(6)
    friction = 1.0e-6_dp*drag*exp((1.1_dp - r)/scale_height)*sqrt(wind(1)**2 + wind(2)**2 + wind(3)**2)
    do k = 1, 3
      f(k) = y(k + 3)
      f(k + 3) = radial*y(k)/r**3 - friction*wind(k)
    end do
    f(6) = f(6) + polar/r**2
  end subroutine rates

  subroutine range_misfit(degree, nsteps, measured, start, drag, zonal, loss)
    integer, intent(in) :: degree, nsteps
    real(dp), intent(in) :: measured(nsteps/10), start(6), drag, zonal(2:degree)
    real(dp), intent(out) :: loss
    real(dp) :: y(6), trial(6), k1(6), k2(6), k3(6), k4(6), angle, distance
    integer :: step, k

    do k = 1, 6
      y(k) = start(k)
    end do
    loss = 0
    do step = 1, nsteps
      call rates(degree, zonal, drag, y, k1)
      do k = 1, 6
        trial(k) = y(k) + dt/2*k1(k)
      end do
      call rates(degree, zonal, drag, trial, k2)
      do k = 1, 6
        trial(k) = y(k) + dt/2*k2(k)
      end do
      call rates(degree, zonal, drag, trial, k3)
      do k = 1, 6
        trial(k) = y(k) + dt*k3(k)
      end do
      call rates(degree, zonal, drag, trial, k4)
      do k = 1, 6
        y(k) = y(k) + dt/6*(k1(k) + 2*k2(k) + 2*k3(k) + k4(k))
      end do
      ! A station on the equator takes a range every tenth step.
      if (mod(step, 10) == 0) then
        angle = spin*dt*step
        distance = sqrt((y(1) - cos(angle))**2 + (y(2) - sin(angle))**2 + y(3)**2)
        loss = loss + (distance - measured(step/10))**2
      end if
    end do
  end subroutine range_misfit

end module orbit_model

include '../harness.f90'

module orbit_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use orbit_model, only: range_misfit
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: degree, nsteps
  real(dp), allocatable :: measured(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '6 150'
    if (large) sizes = '20 37000'
    read (sizes, *) degree, nsteps
    measured = uniform(nsteps/10, 0.5_dp, 2.0_dp)
    x0 = [1.1_dp, 0.0_dp, 0.0_dp, 0.0_dp, 0.6_dp, 0.745_dp, 2.2_dp, 1.08e-3_dp, &
      uniform(degree - 2, -2.0e-6_dp, 2.0e-6_dp)]
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call range_misfit(degree, nsteps, measured, x(:6), x(7), x(8:), loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(range_misfit, enzyme_const, degree, enzyme_const, nsteps, enzyme_const, measured, &
      enzyme_dup, x(:6), dx(:6), enzyme_dup, x(7), dx(7), enzyme_dup, x(8:), dx(8:), enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(range_misfit, enzyme_const, degree, enzyme_const, nsteps, enzyme_const, measured, &
      enzyme_dup, x(:6), dx(:6), enzyme_dup, x(7), dx(7), enzyme_dup, x(8:), dx(8:), enzyme_dup, loss, dloss)
  end subroutine run_forward

end module orbit_problem

program main
  use harness, only: benchmark
  use orbit_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
