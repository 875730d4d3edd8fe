! Combustion: stiff mass-action kinetics by backward Euler, Newton and LU, differentiated in the rate constants.
module kinetics_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: product_yield
  real(dp), parameter :: dt = 0.01_dp

contains

  ! Gaussian elimination with partial pivoting; the solution replaces b.
  subroutine lu_solve(n, a, b)
    integer, intent(in) :: n
    real(dp), intent(inout) :: a(n, n), b(n)
    real(dp) :: t
    integer :: i, j, k, p

    do k = 1, n - 1
      p = k
      do i = k + 1, n
        if (abs(a(i, k)) > abs(a(p, k))) p = i
      end do
      if (p /= k) then
        do j = k, n
          t = a(k, j)
          a(k, j) = a(p, j)
          a(p, j) = t
        end do
        t = b(k)
        b(k) = b(p)
        b(p) = t
      end if
      do i = k + 1, n
        a(i, k) = a(i, k)/a(k, k)
        b(i) = b(i) - a(i, k)*b(k)
      end do
      do j = k + 1, n
        do i = k + 1, n
          a(i, j) = a(i, j) - a(i, k)*a(k, j)
        end do
      end do
    end do
    do k = n, 1, -1
      b(k) = b(k)/a(k, k)
      do i = 1, k - 1
        b(i) = b(i) - a(i, k)*b(k)
      end do
    end do
  end subroutine lu_solve

  ! Each reaction turns its first two species into its last two, in a stirred reactor with a steady feed.
  subroutine product_yield(ns, nr, nsteps, species, log_rate, feed, yield)
    integer, intent(in) :: ns, nr, nsteps, species(4, nr)
    real(dp), intent(in) :: log_rate(nr), feed(ns)
    real(dp), intent(out) :: yield
    real(dp) :: y(ns), old(ns), jac(ns, ns), residual(ns), rate(nr), k, change
    integer :: i, j, r, a, b, step, iteration

    do i = 1, ns
      y(i) = feed(i)
    end do
    yield = 0
    do step = 1, nsteps
      do r = 1, nr
        rate(r) = exp(log_rate(r) - 2/(1 + 0.3_dp*sin(step*dt)))
      end do
      do i = 1, ns
        old(i) = y(i)
      end do
      do iteration = 1, 20
        do j = 1, ns
          do i = 1, ns
            jac(i, j) = 0
          end do
          jac(j, j) = 1 + dt
          residual(j) = y(j) - old(j) - dt*(feed(j) - y(j))
        end do
        do r = 1, nr
          a = species(1, r)
          b = species(2, r)
          do j = 1, 4
            i = species(j, r)
            k = merge(dt, -dt, j <= 2)*rate(r)
            residual(i) = residual(i) + k*y(a)*y(b)
            jac(i, a) = jac(i, a) + k*y(b)
            jac(i, b) = jac(i, b) + k*y(a)
          end do
        end do
        call lu_solve(ns, jac, residual)
        change = 0
        do i = 1, ns
          y(i) = y(i) - residual(i)
          change = max(change, abs(residual(i)))
        end do
        if (change < 1.0e-10_dp) exit
      end do
      yield = yield + dt*y(ns)
    end do
  end subroutine product_yield

end module kinetics_model

include '../harness.f90'

module kinetics_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use kinetics_model, only: product_yield
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: ns, nr, nsteps
  integer, allocatable :: species(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '9 24 26'
    if (large) sizes = '30 120 920'
    read (sizes, *) ns, nr, nsteps
    species = 1 + int(uniform(4*nr, 0.0_dp, real(ns, dp)))
    x0 = [uniform(nr, -1.0_dp, 7.0_dp), uniform(ns, 0.2_dp, 1.0_dp)]
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call product_yield(ns, nr, nsteps, species, x(:nr), x(nr + 1:), loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(product_yield, enzyme_const, ns, enzyme_const, nr, enzyme_const, nsteps, &
      enzyme_const, species, enzyme_dup, x(:nr), dx(:nr), enzyme_dup, x(nr + 1:), dx(nr + 1:), &
      enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(product_yield, enzyme_const, ns, enzyme_const, nr, enzyme_const, nsteps, &
      enzyme_const, species, enzyme_dup, x(:nr), dx(:nr), enzyme_dup, x(nr + 1:), dx(nr + 1:), &
      enzyme_dup, loss, dloss)
  end subroutine run_forward

end module kinetics_problem

program main
  use harness, only: benchmark
  use kinetics_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-5_dp)
end program main
