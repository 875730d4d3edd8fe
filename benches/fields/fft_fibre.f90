! Optics: a pulse in a nonlinear fibre by the split-step Fourier method, differentiated in the launched pulse.
module fourier
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  real(dp), parameter :: pi = acos(-1.0_dp)

contains

  ! In place and unscaled, for n a power of two. twiddle(k) is exp(-2 pi i k/n), or its conjugate for the inverse.
  subroutine fft(n, a, twiddle)
    integer, intent(in) :: n
    complex(dp), intent(inout) :: a(0:n - 1)
    complex(dp), intent(in) :: twiddle(0:n/2 - 1)
    complex(dp) :: t
    integer :: i, j, k, bit, half, stride

    j = 0
    do i = 1, n - 1
      bit = n/2
      do while (j >= bit)
        j = j - bit
        bit = bit/2
      end do
      j = j + bit
      if (i < j) then
        t = a(i)
        a(i) = a(j)
        a(j) = t
      end if
    end do

    half = 1
    do while (half < n)
      stride = n/(2*half)
      do i = 0, n - 1, 2*half
        do k = 0, half - 1
          t = twiddle(k*stride)*a(i + k + half)
          a(i + k + half) = a(i + k) - t
          a(i + k) = a(i + k) + t
        end do
      end do
      half = 2*half
    end do
  end subroutine fft

end module fourier

module fibre_model
  use fourier, only: dp, pi, fft
  implicit none
  private
  public :: propagate
  real(dp), parameter :: window = 40, beta2 = -1, kerr = 1

contains

  subroutine propagate(n, nsteps, dz, amplitude, phase, wanted, loss)
    integer, intent(in) :: n, nsteps
    real(dp), intent(in) :: dz, amplitude(n), phase(n), wanted(n)
    real(dp), intent(out) :: loss
    complex(dp) :: field(n), dispersion(n), forward(n/2), backward(n/2)
    real(dp) :: omega, angle
    integer :: i, step

    do i = 1, n/2
      angle = 2*pi*(i - 1)/n
      forward(i) = cmplx(cos(angle), -sin(angle), dp)
      backward(i) = conjg(forward(i))
    end do
    do i = 1, n
      omega = 2*pi*(modulo(i - 1 + n/2, n) - n/2)/window
      angle = 0.5_dp*beta2*omega**2*dz
      dispersion(i) = cmplx(cos(angle)/n, sin(angle)/n, dp)
      field(i) = cmplx(amplitude(i)*cos(phase(i)), amplitude(i)*sin(phase(i)), dp)
    end do

    do step = 1, nsteps
      call fft(n, field, forward)
      do i = 1, n
        field(i) = field(i)*dispersion(i)
      end do
      call fft(n, field, backward)
      do i = 1, n
        angle = kerr*dz*(real(field(i))**2 + aimag(field(i))**2)
        field(i) = field(i)*cmplx(cos(angle), sin(angle), dp)
      end do
    end do

    loss = 0
    do i = 1, n
      loss = loss + (real(field(i))**2 + aimag(field(i))**2 - wanted(i))**2
    end do
  end subroutine propagate

end module fibre_model

include '../harness.f90'

module fft_fibre_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use fibre_model, only: propagate
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: n, nsteps
  real(dp) :: dz = 0.005_dp
  real(dp), allocatable :: wanted(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    integer :: i

    sizes = '256 12'
    if (large) sizes = '4096 200'
    read (sizes, *) n, nsteps
    wanted = [(1/cosh(40.0_dp*(i - n/2)/n)**2, i=1, n)]
    x0 = [1.3_dp*sqrt(wanted), uniform(n, -0.1_dp, 0.1_dp)]
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call propagate(n, nsteps, dz, x(:n), x(n + 1:), wanted, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(propagate, enzyme_const, n, enzyme_const, nsteps, enzyme_const, dz, &
      enzyme_dup, x(:n), dx(:n), enzyme_dup, x(n + 1:), dx(n + 1:), enzyme_const, wanted, &
      enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(propagate, enzyme_const, n, enzyme_const, nsteps, enzyme_const, dz, &
      enzyme_dup, x(:n), dx(:n), enzyme_dup, x(n + 1:), dx(n + 1:), enzyme_const, wanted, &
      enzyme_dup, loss, dloss)
  end subroutine run_forward

end module fft_fibre_problem

program main
  use harness, only: benchmark
  use fft_fibre_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-5_dp)
end program main
