! Gas dynamics: a shock tube by limited reconstruction and HLL fluxes, differentiated in the initial state.
module shock_tube_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: density_misfit
  real(dp), parameter :: gamma = 1.4_dp, dt_dx = 0.15_dp

contains

  ! Van Albada's limiter.
  real(dp) function limited(a, b)
    real(dp), intent(in) :: a, b
    real(dp), parameter :: eps = 1.0e-6_dp

    limited = (a*(b*b + eps) + b*(a*a + eps))/(a*a + b*b + 2*eps)
  end function limited

  ! Conserved variables, flux and sound speed from density, velocity and pressure.
  subroutine euler_state(w, u, f, c)
    real(dp), intent(in) :: w(3)
    real(dp), intent(out) :: u(3), f(3), c

    u(1) = w(1)
    u(2) = w(1)*w(2)
    u(3) = w(3)/(gamma - 1) + u(2)*w(2)/2
    f(1) = u(2)
    f(2) = u(2)*w(2) + w(3)
    f(3) = (u(3) + w(3))*w(2)
    c = sqrt(gamma*w(3)/w(1))
  end subroutine euler_state

  subroutine density_misfit(n, nsteps, start, loss)
    integer, intent(in) :: n, nsteps
    real(dp), intent(in) :: start(n, 3)
    real(dp), intent(out) :: loss
    real(dp) :: u(3, n), w(3, 0:n + 1), slope(3, 0:n + 1), flux(3, 0:n)
    real(dp) :: wl(3), wr(3), ul(3), ur(3), fl(3), fr(3), cl, cr, sl, sr
    integer :: i, k, step

    do i = 1, n
      do k = 1, 3
        u(k, i) = start(i, k)
      end do
    end do
    do step = 1, nsteps
      do i = 1, n
        w(1, i) = u(1, i)
        w(2, i) = u(2, i)/u(1, i)
        w(3, i) = (gamma - 1)*(u(3, i) - u(2, i)*w(2, i)/2)
      end do
      do k = 1, 3
        w(k, 0) = w(k, 1)
        w(k, n + 1) = w(k, n)
        slope(k, 0) = 0
        slope(k, n + 1) = 0
      end do
      do i = 1, n
        do k = 1, 3
          slope(k, i) = limited(w(k, i) - w(k, i - 1), w(k, i + 1) - w(k, i))
        end do
      end do
      do i = 0, n
        do k = 1, 3
          wl(k) = w(k, i) + slope(k, i)/2
          wr(k) = w(k, i + 1) - slope(k, i + 1)/2
        end do
        call euler_state(wl, ul, fl, cl)
        call euler_state(wr, ur, fr, cr)
        sl = min(wl(2) - cl, wr(2) - cr, 0.0_dp)
        sr = max(wl(2) + cl, wr(2) + cr, 0.0_dp)
        do k = 1, 3
          flux(k, i) = (sr*fl(k) - sl*fr(k) + sl*sr*(ur(k) - ul(k)))/(sr - sl)
        end do
      end do
      do i = 1, n
        do k = 1, 3
          u(k, i) = u(k, i) - dt_dx*(flux(k, i) - flux(k, i - 1))
        end do
      end do
    end do
    loss = 0
    do i = 1, n
      loss = loss + (u(1, i) - 0.5_dp)**2
    end do
  end subroutine density_misfit

end module shock_tube_model

include '../harness.f90'

module shock_tube_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use shock_tube_model, only: density_misfit
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: n, nsteps

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '64 170'
    if (large) sizes = '2000 2900'
    read (sizes, *) n, nsteps
    ! Density, momentum and energy, with a diaphragm half way along.
    x0 = [uniform(n/2, 0.98_dp, 1.02_dp), uniform(n/2, 0.24_dp, 0.26_dp), uniform(n, -0.01_dp, 0.01_dp), &
      uniform(n/2, 2.45_dp, 2.55_dp), uniform(n/2, 0.48_dp, 0.52_dp)]
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call density_misfit(n, nsteps, x, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(density_misfit, enzyme_const, n, enzyme_const, nsteps, enzyme_dup, x, dx, &
      enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(density_misfit, enzyme_const, n, enzyme_const, nsteps, enzyme_dup, x, dx, &
      enzyme_dup, loss, dloss)
  end subroutine run_forward

end module shock_tube_problem

program main
  use harness, only: benchmark
  use shock_tube_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-7_dp)
end program main
