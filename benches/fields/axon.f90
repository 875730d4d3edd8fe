! Neuroscience: spikes along an axon, with an implicit cable equation, differentiated in the densities of its channels.
module axon_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: voltage_misfit
  real(dp), parameter :: dt = 0.025_dp, coupling = 8, leak = 0.3_dp

contains

  ! Thomas's algorithm for a symmetric matrix whose off-diagonal entries are all equal.
  subroutine solve_tridiagonal(n, off, diagonal, b)
    integer, intent(in) :: n
    real(dp), intent(in) :: off
    real(dp), intent(inout) :: diagonal(n), b(n)
    real(dp) :: factor
    integer :: i

    do i = 2, n
      factor = off/diagonal(i - 1)
      diagonal(i) = diagonal(i) - factor*off
      b(i) = b(i) - factor*b(i - 1)
    end do
    b(n) = b(n)/diagonal(n)
    do i = n - 1, 1, -1
      b(i) = (b(i) - off*b(i + 1))/diagonal(i)
    end do
  end subroutine solve_tridiagonal

  ! x/(exp(x) - 1), which has a removable singularity.
  real(dp) function bernoulli(x)
    real(dp), intent(in) :: x

    if (abs(x) < 1.0e-4_dp) then
      bernoulli = 1 - x/2
    else
      bernoulli = x/(exp(x) - 1)
    end if
  end function bernoulli

  subroutine relax(gate, opening, closing)
    real(dp), intent(inout) :: gate
    real(dp), intent(in) :: opening, closing

    gate = (gate + dt*opening)/(1 + dt*(opening + closing))
  end subroutine relax

  subroutine voltage_misfit(n, nsteps, sodium, potassium, recorded, loss)
    integer, intent(in) :: n, nsteps
    real(dp), intent(in) :: sodium(n), potassium(n), recorded(nsteps)
    real(dp), intent(out) :: loss
    real(dp) :: v(n), m(n), h(n), k(n), diagonal(n), g_sodium, g_potassium
    integer :: i, step

    do i = 1, n
      v(i) = -65
      m(i) = 0.05_dp
      h(i) = 0.6_dp
      k(i) = 0.32_dp
    end do
    loss = 0
    do step = 1, nsteps
      do i = 1, n
        call relax(m(i), bernoulli(-(v(i) + 40)/10), 4*exp(-(v(i) + 65)/18))
        call relax(h(i), 0.07_dp*exp(-(v(i) + 65)/20), 1/(1 + exp(-(v(i) + 35)/10)))
        call relax(k(i), 0.1_dp*bernoulli(-(v(i) + 55)/10), 0.125_dp*exp(-(v(i) + 65)/80))
        g_sodium = sodium(i)*m(i)**3*h(i)
        g_potassium = potassium(i)*k(i)**4
        diagonal(i) = 1/dt + g_sodium + g_potassium + leak + 2*coupling
        v(i) = v(i)/dt + 50*g_sodium - 77*g_potassium - 54.4_dp*leak
      end do
      diagonal(1) = diagonal(1) - coupling
      diagonal(n) = diagonal(n) - coupling
      v(1) = v(1) + 100
      call solve_tridiagonal(n, -coupling, diagonal, v)
      loss = loss + (v(n/8) - recorded(step))**2
    end do
  end subroutine voltage_misfit

end module axon_model

include '../harness.f90'

module axon_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use axon_model, only: voltage_misfit
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: n, nsteps
  real(dp), allocatable :: recorded(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '32 80'
    if (large) sizes = '400 1500'
    read (sizes, *) n, nsteps
    recorded = uniform(nsteps, -70.0_dp, -50.0_dp)
    x0 = [uniform(n, 110.0_dp, 130.0_dp), uniform(n, 32.0_dp, 40.0_dp)]
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call voltage_misfit(n, nsteps, x(:n), x(n + 1:), recorded, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(voltage_misfit, enzyme_const, n, enzyme_const, nsteps, &
      enzyme_dup, x(:n), dx(:n), enzyme_dup, x(n + 1:), dx(n + 1:), enzyme_const, recorded, &
      enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(voltage_misfit, enzyme_const, n, enzyme_const, nsteps, &
      enzyme_dup, x(:n), dx(:n), enzyme_dup, x(n + 1:), dx(n + 1:), enzyme_const, recorded, &
      enzyme_dup, loss, dloss)
  end subroutine run_forward

end module axon_problem

program main
  use harness, only: benchmark
  use axon_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-4_dp)
end program main
