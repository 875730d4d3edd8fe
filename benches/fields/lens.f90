! Lens design: rays traced through aspheric surfaces to a spot, differentiated in the prescription.
module lens_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: spot_size

contains

  ! The sag of a surface at squared radius r2, and its derivative in r2.
  subroutine sag(curvature, quartic, r2, z, slope)
    real(dp), intent(in) :: curvature, quartic, r2
    real(dp), intent(out) :: z, slope
    real(dp) :: root

    root = sqrt(1 - curvature**2*r2)
    z = curvature*r2/(1 + root) + quartic*r2**2
    slope = curvature/(2*root) + 2*quartic*r2
  end subroutine sag

  subroutine spot_size(surfaces, rays, pupil, curvature, quartic, gap, glass, loss)
    integer, intent(in) :: surfaces, rays
    real(dp), intent(in) :: pupil(2, rays), curvature(surfaces), quartic(surfaces), gap(surfaces), glass(surfaces)
    real(dp), intent(out) :: loss
    real(dp) :: p(3), d(3), normal(3), z, slope, t, before, ratio, cosine, radicand, length
    integer :: ray, s, k, iteration

    loss = 0
    trace: do ray = 1, rays
      p(1) = pupil(1, ray)
      p(2) = pupil(2, ray)
      p(3) = -1
      d(1) = 0
      d(2) = sin(0.02_dp)
      d(3) = cos(0.02_dp)
      before = 1
      do s = 1, surfaces
        ! Newton's method finds the intersection.
        do iteration = 1, 10
          call sag(curvature(s), quartic(s), p(1)**2 + p(2)**2, z, slope)
          normal(1) = -2*slope*p(1)
          normal(2) = -2*slope*p(2)
          normal(3) = 1
          t = (z - p(3))/(normal(1)*d(1) + normal(2)*d(2) + d(3))
          do k = 1, 3
            p(k) = p(k) + t*d(k)
          end do
          if (abs(t) < 1.0e-10_dp) exit
        end do
        ! Snell's law; a ray that is totally reflected is lost.
        length = sqrt(normal(1)**2 + normal(2)**2 + 1)
        cosine = (normal(1)*d(1) + normal(2)*d(2) + d(3))/length
        ratio = before/glass(s)
        radicand = 1 - ratio**2*(1 - cosine**2)
        if (radicand < 0) cycle trace
        do k = 1, 3
          d(k) = ratio*d(k) + (sqrt(radicand) - ratio*cosine)*normal(k)/length
        end do
        p(3) = p(3) - gap(s)
        before = glass(s)
      end do
      t = (5 - p(3))/d(3)
      loss = loss + ((p(1) + t*d(1))**2 + (p(2) + t*d(2))**2)/rays
    end do trace
  end subroutine spot_size

end module lens_model

include '../harness.f90'

module lens_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use lens_model, only: spot_size
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: m, rays
  real(dp), allocatable :: pupil(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    integer :: i

    sizes = '6 110'
    if (large) sizes = '12 20000'
    read (sizes, *) m, rays
    pupil = uniform(2*rays, -1.0_dp, 1.0_dp)
    ! Each of the m surfaces has a curvature, a quartic term, and the gap and refractive index behind it.
    x0 = [uniform(m, -0.1_dp, 0.1_dp), uniform(m, -0.002_dp, 0.002_dp), &
      uniform(m, 0.5_dp, 1.0_dp), [(merge(1.6_dp, 1.0_dp, mod(i, 2) == 1), i=1, m)]]
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call spot_size(m, rays, pupil, x(:m), x(m + 1:2*m), x(2*m + 1:3*m), x(3*m + 1:), loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(spot_size, enzyme_const, m, enzyme_const, rays, enzyme_const, pupil, &
      enzyme_dup, x(:m), dx(:m), enzyme_dup, x(m + 1:2*m), dx(m + 1:2*m), &
      enzyme_dup, x(2*m + 1:3*m), dx(2*m + 1:3*m), enzyme_dup, x(3*m + 1:), dx(3*m + 1:), enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(spot_size, enzyme_const, m, enzyme_const, rays, enzyme_const, pupil, &
      enzyme_dup, x(:m), dx(:m), enzyme_dup, x(m + 1:2*m), dx(m + 1:2*m), &
      enzyme_dup, x(2*m + 1:3*m), dx(2*m + 1:3*m), enzyme_dup, x(3*m + 1:), dx(3*m + 1:), enzyme_dup, loss, dloss)
  end subroutine run_forward

end module lens_problem

program main
  use harness, only: benchmark
  use lens_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-7_dp)
end program main
